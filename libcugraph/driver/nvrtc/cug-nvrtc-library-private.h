/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"

/* As much of nvrtc.h as we use, so that building does not need it. */
typedef struct _CugNvrtcProgram *CugNvrtcProgram;

enum
{
  CUG_NVRTC_SUCCESS = 0,
  CUG_NVRTC_INVALID_OPTION = 5,
};

/* clang-format off */
#define CUG_NVRTC_FUNCTIONS(FUNCTION) \
  FUNCTION (const char *, GetErrorString, (int result)) \
  FUNCTION (int, Version, (int *major, int *minor)) \
  FUNCTION (int, GetNumSupportedArchs, (int *count)) \
  FUNCTION (int, GetSupportedArchs, (int *architectures)) \
  FUNCTION (int, CreateProgram, (CugNvrtcProgram *, const char *source, const char *name, \
                                 int n_headers, const char *const *texts, const char *const *names)) \
  FUNCTION (int, DestroyProgram, (CugNvrtcProgram *)) \
  FUNCTION (int, AddNameExpression, (CugNvrtcProgram, const char *expression)) \
  FUNCTION (int, CompileProgram, (CugNvrtcProgram, int n_options, const char *const *options)) \
  FUNCTION (int, GetLoweredName, (CugNvrtcProgram, const char *expression, const char **symbol)) \
  FUNCTION (int, GetProgramLogSize, (CugNvrtcProgram, size_t *size)) \
  FUNCTION (int, GetProgramLog, (CugNvrtcProgram, char *log)) \
  FUNCTION (int, GetPTXSize, (CugNvrtcProgram, size_t *size)) \
  FUNCTION (int, GetPTX, (CugNvrtcProgram, char *ptx)) \
  FUNCTION (int, GetCUBINSize, (CugNvrtcProgram, size_t *size)) \
  FUNCTION (int, GetCUBIN, (CugNvrtcProgram, char *cubin))
/* clang-format on */

typedef struct
{
#define CUG_DECLARE_MEMBER(Result, name, parameters) Result (*name) parameters;
  CUG_NVRTC_FUNCTIONS (CUG_DECLARE_MEMBER)
#undef CUG_DECLARE_MEMBER

  int major;
  int minor;
  char *path;
  GStrv include_folders; /* of the toolkit; empty if none was found */
} CugNvrtc;

/* Opens NVRTC at the first call that finds it, for good. */
const CugNvrtc *cug_nvrtc_get (GError **error);

/* Describes every file that cug_nvrtc_get() might open, without opening any. NULL if none. */
char *cug_nvrtc_identify (void);

/* The newest architecture up to @architecture that it can compile for, or 0. */
int cug_nvrtc_find_architecture (const CugNvrtc *self, int architecture);
