/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-nccl-private.h"

#include "cug-error-private.h"
#include "driver/cug-toolkit-private.h"

static const CugToolkitLibrary nccl_library = {
  .title = "NCCL",
  .stem = "libnccl",
  .variable = "CUG_NCCL",
  .own_major = 2,
  .package = "nccl",
};

G_LOCK_DEFINE_STATIC (loading);

static gboolean
resolve_nccl (CugNccl *self, GError **error)
{
  GModule *module = cug_toolkit_open_loaded (&nccl_library);

  if (module == NULL)
    module = cug_toolkit_open (&nccl_library, error);
  if (module == NULL)
    return FALSE;

#define RESOLVE(name, ...)                                                                         \
  if (!cug_toolkit_resolve (&nccl_library, module, "nccl" #name, (gpointer *) &self->name, error)) \
    return FALSE;
  CUG_NCCL_FUNCTIONS (RESOLVE)
  RESOLVE (GetErrorString)
  RESOLVE (GetLastError)
  return TRUE;
}

/* A failure is not remembered, since other code may yet bring the library. */
const CugNccl *
cug_nccl_load (GError **error)
{
  static gboolean is_loaded;
  static CugNccl nccl;
  const CugNccl *result;

  G_LOCK (loading);
  if (!is_loaded)
    is_loaded = resolve_nccl (&nccl, error);
  result = is_loaded ? &nccl : NULL;
  G_UNLOCK (loading);

  return result;
}

gboolean
cug_nccl_check (const CugNccl *self, CugNcclResult result, const char *action, GError **error)
{
  g_autofree char *details = NULL;
  gboolean is_callers = result == CUG_NCCL_INVALID_ARGUMENT || result == CUG_NCCL_INVALID_USAGE;

  if (G_LIKELY (result == CUG_NCCL_SUCCESS))
    return TRUE;

  details = g_strstrip (g_utf8_make_valid (self->GetLastError (NULL), -1));
  cug_set_error (error, is_callers ? CUG_CUDA_ERROR_INVALID_ARGUMENT : CUG_CUDA_ERROR_DRIVER,
                 "Cannot %s: %s%s%s", action, self->GetErrorString (result),
                 *details != '\0' ? ". NCCL's last warning: " : "", details);
  return FALSE;
}
