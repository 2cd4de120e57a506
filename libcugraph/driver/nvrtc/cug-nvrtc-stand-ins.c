/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* NVRTC has no standard headers. Each of these selects its part of one of the files in include/. */

#include "driver/nvrtc/cug-nvrtc-stand-ins-private.h"

#define LIBC(part) "#define __CUG_WANTS_" part "\n#include <cug-nvrtc-libc.cuh>\n"
#define STD(part) "#define __CUG_WANTS_" part "\n#include <cug-nvrtc-std.cuh>\n"

const CugStandIn cug_nvrtc_libc_stand_ins[] = {
  { "assert.h cassert", LIBC ("ASSERT") },
  { "float.h cfloat", LIBC ("FLOAT") },
  { "limits.h climits", LIBC ("LIMITS") },
  { "math.h cmath", LIBC ("MATH") },
  { "stdint.h cstdint", LIBC ("STDINT") },
  { "stddef.h cstddef stdio.h cstdio string.h cstring", LIBC ("STDDEF") },
  { "stdlib.h cstdlib", "#define __CUG_WANTS_TYPES\n" LIBC ("STDDEF") },
  { NULL },
};

const CugStandIn cug_nvrtc_standard_stand_ins[] = {
  { "inttypes.h cinttypes", "#include <stdint.h>\n" },
  { "sys/types.h time.h ctime memory.h malloc.h", "#include <stdlib.h>\n" },
  { "algorithm", STD ("ALGORITHM") },
  { "array", STD ("ARRAY") },
  { "bit", STD ("BIT") },
  { "complex", STD ("COMPLEX") },
  { "functional", STD ("FUNCTIONAL") },
  { "limits", STD ("LIMITS_CLASS") },
  { "numbers", STD ("NUMBERS") },
  { "optional", STD ("OPTIONAL") },
  { "span", STD ("SPAN") },
  { "tuple", STD ("TUPLE") },
  { "type_traits", STD ("TYPE_TRAITS") },
  { "utility", STD ("UTILITY") },

  /* NVRTC itself has what device code can use of these, if there is any. */
  { "atomic cctype cerrno chrono cstdarg cstdbool ctype.h deque errno.h exception fcntl.h "
    "fstream getopt.h initializer_list iomanip ios iosfwd iostream istream iterator list map "
    "memory mutex new numeric omp.h ostream pthread.h queue random set sstream stack stdalign.h "
    "stdarg.h "
    "stdbool.h stdexcept string strings.h sys/mman.h sys/stat.h sys/time.h thread typeinfo "
    "unistd.h "
    "unordered_map unordered_set vector",
    "namespace std {}\n" },
  { NULL },
};

#define CUB(name) "#include <cub/" name ".cuh>\n"

/* clang-format off */
const CugStandIn cug_nvrtc_cub_stand_ins[] = {
  { "cub/cub.cuh",
    CUB ("block/block_discontinuity") CUB ("block/block_exchange") CUB ("block/block_histogram")
    CUB ("block/block_load") CUB ("block/block_radix_sort") CUB ("block/block_reduce")
    CUB ("block/block_scan") CUB ("block/block_store") CUB ("warp/warp_reduce")
    CUB ("warp/warp_scan") },
  { NULL },
};
/* clang-format on */
