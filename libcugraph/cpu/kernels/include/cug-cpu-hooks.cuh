/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A watched program is compiled as for the host compiler's sanitizers. These are the functions that
 * it then calls. They tell the library, in place of the sanitizers' own run-time support. */

#pragma once

/* clang-format off */
namespace __cug
{
/* Nothing here may call a function that is watched itself. */
__CUG_UNWATCHED __attribute__ ((always_inline)) inline void
notify (CugCpuNoticeKind kind, const volatile void *address, unsigned long size, const void *code, const void *frame)
{
  if (block == nullptr)
    return;

  const unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
  const CugCpuNotice notice = { kind, x + blockDim.x * (y + blockDim.y * z), address, size, code, frame };

  if (block->notify (block, &notice))
    threadIdx.x = x, threadIdx.y = y, threadIdx.z = z, has_yielded = true;
}

/* What each of the sanitizer's descriptions of an operation starts with. */
struct Site { const char *file; unsigned line, column; };

/* That of a division goes on with its type, whose width in bits is 1 << (info >> 1). */
struct DivisionSite { Site site; const struct Type { unsigned short kind, info; } *type; };
}

#define __CUG_NOTIFY(kind, address, size) \
  __cug::notify (CUG_CPU_NOTICE_##kind, address, size, __builtin_return_address (0), __builtin_frame_address (0))

/* The survey looks for uses of these, so there they stay undefined. */
#ifndef __CUG_SURVEY
#define __CUG_HOOK extern "C" __CUG_UNWATCHED __attribute__ ((weak, used, noinline, visibility ("hidden"))) void
#define __CUG_ACCESS_HOOKS(prefix, size) \
  __CUG_HOOK prefix##read##size (void *address) { __CUG_NOTIFY (READ, address, size); } \
  __CUG_HOOK prefix##write##size (void *address) { __CUG_NOTIFY (WRITE, address, size); } \
  __CUG_HOOK prefix##volatile_read##size (void *address) { __CUG_NOTIFY (VOLATILE_READ, address, size); } \
  __CUG_HOOK prefix##volatile_write##size (void *address) { __CUG_NOTIFY (VOLATILE_WRITE, address, size); }
#define __CUG_SIZED_HOOKS(size) __CUG_ACCESS_HOOKS (__tsan_, size) __CUG_ACCESS_HOOKS (__tsan_unaligned_, size)
__CUG_SIZED_HOOKS (1) __CUG_SIZED_HOOKS (2) __CUG_SIZED_HOOKS (4) __CUG_SIZED_HOOKS (8) __CUG_SIZED_HOOKS (16)

__CUG_HOOK __tsan_read_range (void *address, long size) { __CUG_NOTIFY (READ, address, size); }
__CUG_HOOK __tsan_write_range (void *address, long size) { __CUG_NOTIFY (WRITE, address, size); }
__CUG_HOOK __tsan_vptr_read (void *address) { __CUG_NOTIFY (READ, address, sizeof address); }
__CUG_HOOK __tsan_vptr_update (void *address, void *) { __CUG_NOTIFY (WRITE, address, sizeof address); }
__CUG_HOOK __tsan_func_entry (void *) { __CUG_NOTIFY (CALL, nullptr, 0); }
__CUG_HOOK __tsan_init () {}
__CUG_HOOK __sanitizer_cov_trace_pc () { __CUG_NOTIFY (BRANCH, nullptr, 0); }
#ifdef __clang__
__CUG_HOOK __tsan_func_exit () {}
#else
__CUG_HOOK __tsan_func_exit (void *) {}
#endif

#define __CUG_NOTIFY_AT(kind, site) __CUG_NOTIFY (kind, ((__cug::Site *) site)->file, ((__cug::Site *) site)->line)
__CUG_HOOK __ubsan_handle_shift_out_of_bounds (void *site, void *, void *) { __CUG_NOTIFY_AT (WIDE_SHIFT, site); }
__CUG_HOOK __ubsan_handle_float_cast_overflow (void *site, void *) { __CUG_NOTIFY_AT (CONVERSION, site); }
__CUG_HOOK __ubsan_handle_type_mismatch_v1 (void *, void *address) { __CUG_NOTIFY (MISALIGNMENT, address, 0); }

/* The divisor is 0 or -1. One of more than 64 bits is passed by its address. */
__CUG_HOOK
__ubsan_handle_divrem_overflow (void *site, void *, void *divisor)
{
  if (((__cug::DivisionSite *) site)->type->info >> 1 > 6 ? *(long *) divisor == 0 : divisor == nullptr)
    __CUG_NOTIFY_AT (DIVISION, site);
  else
    __CUG_NOTIFY_AT (DIVISION_OVERFLOW, site);
}

/* The check of a division for overflow comes only with these, which wrap as they do on a GPU. */
__CUG_HOOK __ubsan_handle_add_overflow (void *, void *, void *) {}
__CUG_HOOK __ubsan_handle_sub_overflow (void *, void *, void *) {}
__CUG_HOOK __ubsan_handle_mul_overflow (void *, void *, void *) {}
__CUG_HOOK __ubsan_handle_negate_overflow (void *, void *) {}

/* The linker sends malloc() and free() here, so that the device's heap is told from the host's. */
#ifdef __CUG_STRICT
extern "C" void *__real_malloc (size_t);
extern "C" void __real_free (void *);

__CUG_HOOK __wrap_free (void *memory) { __CUG_NOTIFY (RELEASE, memory, 0), __real_free (memory); }
__CUG_HOOK *
__wrap_malloc (size_t size)
{
  void *memory = __real_malloc (size);
  return __CUG_NOTIFY (ALLOCATION, memory, size), memory;
}
#endif
#endif
/* clang-format on */
