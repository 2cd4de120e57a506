/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "faults.h"

#include "core/cug-device-private.h"
#include "support/support.h"

/* Every argument of the driver is passed in integer words, and the caller removes them, so one
 * signature with enough words forwards any call. */
#define WORDS(type)                                                                                \
  type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l,  \
      type m, type n

typedef CUresult (*AnyFunc) (WORDS (gpointer));

static CugDriver real;
static int countdown = -1;
static CUresult failure;
static const char *victim;
static int n_resources;

static gboolean
is_among (const char *name, const char *const *patterns)
{
  for (; *patterns != NULL; patterns++)
    if (g_pattern_match_simple (*patterns, name))
      return TRUE;

  return FALSE;
}

#define IS_AMONG(name, ...) is_among (name, (const char *const[]){ __VA_ARGS__, NULL })

typedef struct
{
  const char *name;
  AnyFunc real;
  gboolean takes_effect; /* even when it fails, as a release or a wait does */
  int resources;
} Function;

static CUresult
call (const Function *function, WORDS (gpointer))
{
  gboolean fails = g_atomic_int_get (&countdown) >= 0 && g_atomic_int_add (&countdown, -1) == 0;
  CUresult result;

  if (fails)
    g_atomic_pointer_set (&victim, function->name);
  if (fails && !function->takes_effect)
    return failure;

  result = function->real (a, b, c, d, e, f, g, h, i, j, k, l, m, n);
  if (result == CUDA_SUCCESS)
    g_atomic_int_add (&n_resources, function->resources);

  /* A capture that fails to end is over, and has no graph. */
  if (fails && g_str_equal (function->name, "StreamEndCapture") && result == CUDA_SUCCESS)
    real.GraphDestroy (g_steal_pointer ((CUgraph *) b));

  return fails ? failure : result;
}

#define DEFINE_WRAPPER(name, version)                                                              \
  static Function function_##name = { #name };                                                     \
  static CUresult wrap_##name (WORDS (gpointer))                                                   \
  {                                                                                                \
    return call (&function_##name, a, b, c, d, e, f, g, h, i, j, k, l, m, n);                      \
  }
CUG_DRIVER_FUNCTIONS (DEFINE_WRAPPER, DEFINE_WRAPPER)

static void
wrap (gpointer slot, Function *function, AnyFunc wrapper)
{
  const char *name = function->name;
  gboolean gives_back =
      IS_AMONG (name, "StreamDestroy", "GraphExecDestroy", "ModuleUnload", "MemPoolDestroy",
                "MemFree", "MemFreeHost", "MemAddressFree", "MemRelease", "MemUnmap");
  gboolean makes = IS_AMONG (name, "StreamCreate*", "GraphInstantiate*", "ModuleLoad*",
                             "MemPoolCreate", "MemAlloc", "MemAllocManaged", "MemHostAlloc",
                             "MemAddressReserve", "MemCreate", "MemMap");

  memcpy (&function->real, slot, sizeof (AnyFunc));
  function->resources = makes - gives_back;
  function->takes_effect = gives_back || IS_AMONG (name, "*Destroy", "MemFreeAsync", "*Synchronize",
                                                   "UserObjectRelease", "StreamEndCapture");

  /* These only look up text or a variable of the thread, and have no way to fail. */
  if (function->real != NULL && !IS_AMONG (name, "GetError*", "Ctx*Current", "ThreadExchange*"))
    memcpy (slot, &wrapper, sizeof wrapper);
}

void
faults_install (void)
{
  CugDriver *driver = (CugDriver *) test_get_device ()->context->driver;

  if (real.Init != NULL)
    return;

  real = *driver;
#define WRAP(name, version) wrap (&driver->name, &function_##name, wrap_##name);
  CUG_DRIVER_FUNCTIONS (WRAP, WRAP)
}

void
faults_arm (guint n_calls, CUresult result)
{
  failure = result;
  g_atomic_pointer_set (&victim, NULL);
  g_atomic_int_set (&countdown, n_calls);
}

void
faults_disarm (void)
{
  g_atomic_int_set (&countdown, -1);
}

const char *
faults_get_victim (void)
{
  return g_atomic_pointer_get (&victim);
}

int
faults_count_resources (void)
{
  return g_atomic_int_get (&n_resources);
}
