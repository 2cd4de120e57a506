/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/signature/cug-stand-ins-private.h"

/* Device code often includes these for nothing, or for the number types that they bring. */
const CugStandIn cug_library_stand_ins[] = {
  { "cublas.h cublas_v2.h cublas_api.h cublasLt.h cusparse.h cusparse_v2.h cusolverDn.h "
    "cusolverSp.h cudnn.h nccl.h",
    "#include <cuComplex.h>\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" },
  { "cufft.h cufftXt.h",
    "#include <cuComplex.h>\ntypedef float cufftReal;\ntypedef double cufftDoubleReal;\n"
    "typedef cuComplex cufftComplex;\ntypedef cuDoubleComplex cufftDoubleComplex;\n" },
  { "thrust/complex.h",
    "#include <complex>\nnamespace thrust { using std::complex; using std::abs; using std::arg; "
    "using std::norm; using std::conj; using std::polar; using std::exp; using std::log; "
    "using std::pow; using std::sqrt; using std::sin; using std::cos; using std::tan; }\n" },
  { "driver_functions.h cuda_profiler_api.h cuda_gl_interop.h nvToolsExt.h nvtx3/nvToolsExt.h",
    "" },
  { NULL },
};

void
cug_stand_ins_add_to (const CugStandIn *stand_ins, GHashTable *headers)
{
  for (; stand_ins->names != NULL; stand_ins++)
    {
      g_auto (GStrv) names = g_strsplit (stand_ins->names, " ", -1);

      for (char **name = names; *name != NULL; name++)
        if (!g_hash_table_contains (headers, *name))
          g_hash_table_insert (headers, g_strdup (*name), (gpointer) stand_ins->text);
    }
}
