/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-cupti-private.h"

#include "driver/cug-toolkit-private.h"

static const CugToolkitLibrary cupti_library = {
  .title = "CUPTI",
  .stem = "libcupti",
  .variable = "CUG_CUPTI",
  .extra_folder = "extras/CUPTI/lib64/",
  .package = "cuda_cupti",
};

G_LOCK_DEFINE_STATIC (opening);

/* A failure is not remembered, since other code may yet bring the library. */
static GModule *
open_cupti (GError **error)
{
  static GModule *cupti;
  GModule *module;

  G_LOCK (opening);
  if (cupti == NULL)
    cupti = cug_toolkit_open_loaded (&cupti_library);
  if (cupti == NULL)
    cupti = cug_toolkit_open (&cupti_library, error);
  module = cupti;
  G_UNLOCK (opening);

  return module;
}

gboolean
cug_cupti_resolve (const char *name, gpointer *function, GError **error)
{
  GModule *module = open_cupti (error);

  return module != NULL && cug_toolkit_resolve (&cupti_library, module, name, function, error);
}

const char *
cug_cupti_describe_result (int result)
{
  int (*get_string) (int result, const char **text);
  const char *text = NULL;

  if (cug_cupti_resolve ("cuptiGetResultString", (gpointer *) &get_string, NULL))
    get_string (result, &text);

  return text != NULL ? text : "an unknown error";
}
