/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/nvrtc/cug-nvrtc-library-private.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "driver/cug-toolkit-private.h"
#include "driver/nvrtc/cug-nvrtc-toolkit-headers-private.h"
#include "driver/signature/cug-source-text-private.h"

#define LOADER_CACHE "/etc/ld.so.cache"

static const CugToolkitLibrary library = {
  .title = "NVRTC",
  .stem = "libnvrtc",
  .variable = "CUG_NVRTC",
  .is_self_contained = TRUE,
  .package = "cuda_nvrtc",
};

/* NVRTC opens this by its bare name, which fails in a folder that the loader does not search. */
static void
open_builtins (const CugNvrtc *self)
{
  g_autofree char *folder = g_path_get_dirname (self->path);
  g_autofree char *path =
      g_strdup_printf ("%s/libnvrtc-builtins.so.%d.%d", folder, self->major, self->minor);
  GModule *module = g_module_open (path, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);

  if (module != NULL)
    g_module_make_resident (module);
}

static CugNvrtc *
load (GError **error)
{
  static const struct
  {
    const char *name;
    gsize offset;
  } functions[] = {
#define FUNCTION(Result, name, parameters) { "nvrtc" #name, G_STRUCT_OFFSET (CugNvrtc, name) },
    CUG_NVRTC_FUNCTIONS (FUNCTION)
  };
  g_autofree CugNvrtc *self = g_new0 (CugNvrtc, 1);
  GModule *module = cug_toolkit_open (&library, error);

  if (module == NULL)
    return NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    if (!cug_toolkit_resolve (&library, module, functions[i].name,
                              G_STRUCT_MEMBER_P (self, functions[i].offset), error))
      return NULL;

  self->Version (&self->major, &self->minor);
  self->path = g_canonicalize_filename (cug_toolkit_get_path (self->Version), NULL);
  self->include_folders = cug_nvrtc_find_include_folders (self->path, self->major, self->minor);
  open_builtins (self);
  return g_steal_pointer (&self);
}

const CugNvrtc *
cug_nvrtc_get (GError **error)
{
  static GRWLock lock;
  static CugNvrtc *nvrtc;
  g_autoptr (GRWLockWriterLocker) locker = g_rw_lock_writer_locker_new (&lock);

  if (nvrtc == NULL)
    nvrtc = load (error);

  return nvrtc;
}

int
cug_nvrtc_find_architecture (const CugNvrtc *self, int architecture)
{
  g_autofree int *known = NULL;
  int count = 0;
  int best = 0;

  self->GetNumSupportedArchs (&count);
  known = g_new0 (int, count);
  self->GetSupportedArchs (known);

  for (int i = 0; i < count; i++)
    if (known[i] <= architecture)
      best = MAX (best, known[i]);

  return best;
}

static void
note_file (GString *text, const char *path)
{
  g_autofree char *identity = cug_identify_file (path);

  if (identity != NULL && strstr (text->str, identity) == NULL)
    g_string_append_printf (text, "%s\n", identity);
}

static void
note_in_search_path (GString *text, const char *soname)
{
  gpointer program = dlopen (NULL, RTLD_LAZY);
  g_autofree Dl_serinfo *folders = NULL;
  Dl_serinfo sizes;

  if (dlinfo (program, RTLD_DI_SERINFOSIZE, &sizes) == 0)
    {
      folders = g_malloc0 (MAX (sizes.dls_size, sizeof sizes));
      *folders = sizes;
      if (dlinfo (program, RTLD_DI_SERINFO, folders) != 0)
        folders->dls_cnt = 0;
    }

  for (guint i = 0; folders != NULL && i < folders->dls_cnt; i++)
    {
      g_autofree char *path = g_build_filename (folders->dls_serpath[i].dls_name, soname, NULL);

      note_file (text, path);
    }

  dlclose (program);
}

/* Every format of the loader's cache holds its paths as plain strings. */
static void
note_in_loader_cache (GString *text, const char *soname)
{
  g_autofree char *cache = NULL;
  gsize size = 0;

  g_file_get_contents (LOADER_CACHE, &cache, &size, NULL);
  for (gsize i = 0; i < size; i += strlen (cache + i) + 1)
    if (cache[i] == '/' && g_str_has_suffix (cache + i, soname))
      note_file (text, cache + i);
}

/* Another library, such as PyTorch, may have brought a copy of its own. */
static void
note_if_loaded (GString *text, const char *soname)
{
  gpointer handle = dlopen (soname, RTLD_LAZY | RTLD_NOLOAD);
  struct link_map *map;

  if (handle == NULL)
    return;

  if (dlinfo (handle, RTLD_DI_LINKMAP, &map) == 0)
    note_file (text, map->l_name);
  dlclose (handle);
}

char *
cug_nvrtc_identify (void)
{
  g_auto (GStrv) candidates =
      cug_toolkit_list_candidates (&library, cug_toolkit_get_driver_major ());
  g_autoptr (GString) text = g_string_new (NULL);
  const char *home = g_getenv ("CUDA_HOME");

  for (char **candidate = candidates; *candidate != NULL; candidate++)
    if (strchr (*candidate, '/') != NULL)
      {
        note_file (text, *candidate);
      }
    else
      {
        note_in_search_path (text, *candidate);
        note_in_loader_cache (text, *candidate);
      }

  /* These come last, so that loading one of the above leaves the text as it was. */
  for (char **candidate = candidates; *candidate != NULL; candidate++)
    if (strchr (*candidate, '/') == NULL)
      note_if_loaded (text, *candidate);

  return text->len > 0 ? g_strconcat (text->str, home, NULL) : NULL;
}
