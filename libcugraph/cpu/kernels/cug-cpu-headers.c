/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/kernels/cug-cpu-headers-private.h"

#include "driver/signature/cug-source-text-private.h"
#include "driver/signature/cug-stand-ins-private.h"

#define LIBCUDACXX(name)                                                                           \
  {                                                                                                \
    "cuda/std/" name, "#include <" name ">\nnamespace std {}\n"                                    \
                      "namespace cuda { namespace std { using namespace ::std; } }\n"              \
  }

static const CugStandIn toolkit_stand_ins[] = {
  /* The prelude has all that a kernel can use of these headers. */
  { "builtin_types.h cuda.h cuda_device_runtime_api.h cuda_runtime.h cuda_runtime_api.h "
    "device_atomic_functions.h device_functions.h device_launch_parameters.h device_types.h "
    "driver_types.h host_defines.h math_functions.h sm_20_atomic_functions.h sm_20_intrinsics.h "
    "sm_30_intrinsics.h sm_32_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h "
    "texture_types.h surface_types.h vector_functions.h vector_types.h curand.h",
    "" },
  { "cooperative_groups/memcpy_async.h cooperative_groups/reduce.h cooperative_groups/scan.h",
    "#include <cooperative_groups.h>\n" },
  { "cub/cub.cuh cub/block/block_reduce.cuh cub/block/block_scan.cuh cub/warp/warp_reduce.cuh "
    "cub/warp/warp_scan.cuh",
    "#include <cug-cpu-cub.cuh>\n" },
  { "curand_normal.h curand_uniform.h", "#include <curand_kernel.h>\n" },
  { "cuda_pipeline.h cuda_pipeline_primitives.h", "#include <cug-cpu-rare.cuh>\n" },

  /* The real header constructs its streams, which needs the C++ library. */
  { "iostream", "#include <istream>\n#include <ostream>\n" },
  LIBCUDACXX ("array"),
  LIBCUDACXX ("bit"),
  LIBCUDACXX ("cassert"),
  LIBCUDACXX ("cfloat"),
  LIBCUDACXX ("climits"),
  LIBCUDACXX ("cmath"),
  LIBCUDACXX ("complex"),
  LIBCUDACXX ("cstddef"),
  LIBCUDACXX ("cstdint"),
  LIBCUDACXX ("cstdlib"),
  LIBCUDACXX ("cstring"),
  LIBCUDACXX ("functional"),
  LIBCUDACXX ("limits"),
  LIBCUDACXX ("numeric"),
  LIBCUDACXX ("optional"),
  LIBCUDACXX ("span"),
  LIBCUDACXX ("tuple"),
  LIBCUDACXX ("type_traits"),
  LIBCUDACXX ("utility"),
  { NULL },
};

/* A copy of one of the toolkit's headers is of no use here, so ours comes first. But a header with
 * a name such as mma.h may well be something else. */
static gboolean
gives_way (const CugUserFiles *files, const char *name)
{
  gboolean is_toolkits = g_str_has_prefix (name, "cu") || g_str_has_prefix (name, "cooperative") ||
                         g_str_has_prefix (name, "device_") || g_str_has_prefix (name, "vector_") ||
                         g_str_equal (name, "math_constants.h");

  return !is_toolkits && cug_user_files_have_own (files, name);
}

gboolean
cug_cpu_headers_write (CugCpuToolchain *toolchain, const CugUserFiles *files, GError **error)
{
  g_autoptr (GHashTable) stand_ins = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  GHashTableIter iter;
  gpointer name, text;

  for (guint i = 0; i < cug_cpu_headers.count; i++)
    if (!gives_way (files, cug_cpu_headers.names[i]) &&
        !cug_cpu_toolchain_write (toolchain, cug_cpu_headers.names[i], cug_cpu_headers.texts[i], -1,
                                  error))
      return FALSE;

  cug_stand_ins_add_to (toolkit_stand_ins, stand_ins);
  cug_stand_ins_add_to (cug_library_stand_ins, stand_ins);
  g_hash_table_iter_init (&iter, stand_ins);
  while (g_hash_table_iter_next (&iter, &name, &text))
    {
      if (strstr (files->text->str, name) == NULL || gives_way (files, name))
        continue;
      if (!cug_cpu_toolchain_write (toolchain, name, text, -1, error))
        return FALSE;
    }

  return TRUE;
}
