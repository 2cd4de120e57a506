/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/nvrtc/cug-nvrtc-toolkit-headers-private.h"

#include <stdlib.h>
#include <string.h>

#define VERSION_DEFINITION "#define CUDART_VERSION"

/* Returns a version such as 12040, or 0 if the folder does not tell. */
static int
read_version (const char *folder)
{
  g_autofree char *path = g_build_filename (folder, "cuda_runtime_api.h", NULL);
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, NULL);
  gsize size = file != NULL ? g_mapped_file_get_length (file) : 0;
  const char *text = size > 0 ? g_mapped_file_get_contents (file) : "";
  const char *found = g_strstr_len (text, (gssize) size, VERSION_DEFINITION);
  g_autofree char *line = NULL;

  if (found == NULL)
    return 0;

  line = g_strndup (found, MIN ((gsize) (text + size - found), 80));
  return (int) g_ascii_strtoll (line + strlen (VERSION_DEFINITION), NULL, 10);
}

static void
add_folder (GPtrArray *folders, const char *root, const char *relative)
{
  g_autofree char *path = g_build_filename (root, relative, NULL);
  g_autofree char *real_path = realpath (path, NULL);

  if (real_path != NULL &&
      !g_ptr_array_find_with_equal_func (folders, real_path, g_str_equal, NULL))
    g_ptr_array_add (folders, g_steal_pointer (&real_path));
}

static void
add_if_toolkit (GPtrArray *folders, const char *root, const char *relative)
{
  g_autofree char *header = g_build_filename (root, relative, "cuda_fp16.h", NULL);

  if (root != NULL && g_path_is_absolute (header) && g_file_test (header, G_FILE_TEST_EXISTS))
    add_folder (folders, root, relative);
}

static GPtrArray *
list_toolkits (const char *library_path, int major, int minor)
{
  g_autofree char *real_path = realpath (library_path, NULL);
  g_autofree char *folder = g_path_get_dirname (library_path);
  g_autofree char *real_folder = g_path_get_dirname (real_path != NULL ? real_path : library_path);
  g_autofree char *same_minor = g_strdup_printf ("/usr/local/cuda-%d.%d", major, minor);
  g_autofree char *same_major = g_strdup_printf ("/usr/local/cuda-%d", major);
  GPtrArray *toolkits = g_ptr_array_new_with_free_func (g_free);

  add_if_toolkit (toolkits, g_getenv ("CUDA_HOME"), "include");
  add_if_toolkit (toolkits, folder, "../include");
  add_if_toolkit (toolkits, real_folder, "../include");
  add_if_toolkit (toolkits, folder, "../../cuda_runtime/include"); /* NVIDIA's Python packages */
  add_if_toolkit (toolkits, "/usr/local/cuda", "include");
  add_if_toolkit (toolkits, same_minor, "include");
  add_if_toolkit (toolkits, same_major, "include");

  /* Debian's are among the host's own headers, which must not be searched without need. */
  if (toolkits->len == 0 || g_str_has_prefix (real_folder, "/usr/lib/"))
    add_if_toolkit (toolkits, folder, "../../include");

  return toolkits;
}

static void
add_toolkit (GPtrArray *folders, const char *toolkit)
{
  /* CUDA 13 has CCCL in a folder of its own, and CUDA 12 for Python has a package for each part. */
  static const char *const parts[] = { ".", "cccl", "../../cuda_cccl/include",
                                       "../../cuda_nvcc/include", "../../curand/include" };

  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++)
    add_folder (folders, toolkit, parts[i]);
}

GStrv
cug_nvrtc_find_include_folders (const char *library_path, int major, int minor)
{
  g_autoptr (GPtrArray) toolkits = list_toolkits (library_path, major, minor);
  g_autofree int *versions = g_new (int, toolkits->len);
  GPtrArray *folders = g_ptr_array_new ();

  for (guint i = 0; i < toolkits->len; i++)
    {
      versions[i] = read_version (toolkits->pdata[i]);
      if (versions[i] == 1000 * major + 10 * minor)
        add_toolkit (folders, toolkits->pdata[i]);
    }

  for (guint i = 0; i < toolkits->len; i++)
    if (versions[i] == 0 || versions[i] / 1000 == major)
      add_toolkit (folders, toolkits->pdata[i]);

  g_ptr_array_add (folders, NULL);
  return (GStrv) g_ptr_array_free (folders, FALSE);
}
