/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "compile.h"

/* A program that is loaded on the device under test. */
typedef struct
{
  CugBinary *binary;
  CUmodule module;
} TestProgram;

typedef struct
{
  guint grid[3]; /* 0 counts as 1 */
  guint block[3];
  guint shared_memory;
  gboolean cooperative;
} TestShape;

typedef struct
{
  gpointer data;
  gsize array_size; /* 0 for a value */
} TestArgument;

/* An array is copied to the device before the launch, and back after it. */
#define ARRAY(array)                                                                               \
  {                                                                                                \
    (gpointer) (array), sizeof (array)                                                             \
  }
#define VALUE(Type, ...)                                                                           \
  {                                                                                                \
    &(Type){ __VA_ARGS__ }, 0                                                                      \
  }
#define ARGUMENTS(...) ((TestArgument[]){ __VA_ARGS__, { NULL } })
#define SHAPE(blocks, threads, ...) ((TestShape){ { blocks }, { threads }, __VA_ARGS__ })

/* Makes the device's context current, for good. */
const CugDriver *test_get_driver (void);
int test_get_device_attribute (CUdevice_attribute attribute);

CugBinary *test_compile_for_device (TestRequest request);

/* Takes @binary, and loads @image or else the binary's own. */
TestProgram *test_program_load (CugBinary *binary, GBytes *image);
TestProgram *test_program_new (const char *source);
void test_program_free (TestProgram *self);

CUfunction test_program_get_function (TestProgram *self, const char *name);

/* These return when the kernel has ended. */
CUresult test_program_try_run (TestProgram *self,
                               const char *name,
                               TestShape shape,
                               TestArgument *arguments);
void
test_program_run (TestProgram *self, const char *name, TestShape shape, TestArgument *arguments);

/* Compiles @source and runs its kernel `run`. */
void test_run (const char *source, TestShape shape, TestArgument *arguments);

void test_copy (CUdeviceptr destination, CUdeviceptr source, gsize size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestProgram, test_program_free)
