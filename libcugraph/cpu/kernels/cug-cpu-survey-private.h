/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/signature/cug-elf-private.h"
#include "driver/signature/cug-entity-private.h"

/* How include/cug-cpu-prelude.cuh marks kernels and their bounds. */
#define CUG_CPU_KERNEL_ALIGNMENT 512
#define CUG_CPU_BOUND_BASE 20000

/* The pointer to each instance that was asked for has this name, followed by its index. */
#define CUG_CPU_INSTANCE_PREFIX "__cug_instance_"

#define CUG_CPU_DYNAMIC_SHARED "__cug_dynamic_shared"

/* What a program holds, as read from an unoptimised object file in which each function and each
 * variable has a section of its own. */
typedef struct
{
  CugElf *elf;
  GArray **references; /* for each section, the symbols that it refers to; may be NULL */
  GPtrArray *entities;
  gboolean prints;
  gboolean has_dynamic_shared;
  gboolean has_writable_data;
  gboolean has_volatile_access; /* shows only in the survey of a watched program */
} CugCpuSurvey;

CugCpuSurvey *cug_cpu_survey_new (GBytes *object, char **instances, GError **error);
void cug_cpu_survey_free (CugCpuSurvey *self);

/* The static shared memory of a kernel and of all that it calls. */
guint64 cug_cpu_survey_get_shared_memory (CugCpuSurvey *self, const char *kernel);

/* In a relocatable program, a function that is not defined may be another part's. */
CugKernelTraits
cug_cpu_survey_get_traits (CugCpuSurvey *self, const char *kernel, gboolean is_relocatable);

/* Whether @kernel, or anything that it calls, does these things. */
gboolean cug_cpu_survey_accesses_volatile (CugCpuSurvey *self, const char *kernel);
gboolean cug_cpu_survey_uses_variables (CugCpuSurvey *self, const char *kernel);
gboolean cug_cpu_survey_has_inline_ptx (CugCpuSurvey *self, const char *kernel);

/* 0 for a kernel without __launch_bounds__. */
guint cug_cpu_survey_get_max_threads (CugCpuSurvey *self, const char *kernel);

gboolean cug_cpu_is_dynamic_shared (const Elf64_Sym *symbol);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCpuSurvey, cug_cpu_survey_free)
