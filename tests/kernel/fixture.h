/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "support/support.h"

#define SOURCE(...) #__VA_ARGS__ "\n"
#define ONE_THREAD CUG_LAUNCH_CONFIG (1, 1)

CugProgram *test_compile (const char *source, const CugProgramOptions *options);
CugKernel *test_find (CugProgram *program, const char *name);
int test_read_int (CugBuffer *buffer);

/* Runs one thread of a kernel whose only parameter is `int *`, and returns what it left there. */
int test_evaluate (CugProgram *program, const char *name);

/* The types of the parameters, with commas between them. */
char *test_describe (CugKernel *kernel);

/* A launch, and the ways in which it can reach the device. */

typedef struct
{
  CugKernel *kernel;
  const CugLaunchConfig *config;
  const GValue *arguments;
  gsize n_arguments;
} TestLaunch;

typedef enum
{
  TEST_ROUTE_STREAM,
  TEST_ROUTE_CAPTURE,
  TEST_ROUTE_NODE,
  TEST_ROUTE_DEFINITION_UPDATE,
  TEST_ROUTE_EXECUTABLE_UPDATE,
  TEST_ROUTE_SINGLE_UPDATES, /* of an executable, one argument at a time */
  TEST_N_ROUTES,
} TestRoute;

/* Runs @launch and waits. An update starts from a node that holds @before, which does not run. */
gboolean
test_deliver (TestRoute route, const TestLaunch *launch, const TestLaunch *before, GError **error);

/* Adds a test for each route, which gets the route as its data. */
void test_add_for_routes (const char *path, GTestDataFunc func);

/* A temporary folder, removed with all that is in it. */

typedef char TestFolder;

TestFolder *test_folder_new (void);
void test_folder_free (TestFolder *self);

/* Makes the folders on the way, too. */
GFile *test_folder_write (TestFolder *self, const char *name, const char *contents);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestFolder, test_folder_free)
