/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/kernels/cug-cpu-fiber-private.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define WITH_ASAN
#include <sanitizer/asan_interface.h>
#endif

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define WITH_TSAN
#include <sanitizer/tsan_interface.h>
#endif

/* A GPU thread's 512 KiB of local memory, and room for the C library. Only touched pages count. */
#define STACK_SIZE (640 * 1024)

/* A guard page costs two of the 65,530 mappings that a process may have by default. */
#define MAX_GUARDS 8192

struct _CugCpuFiber
{
  gpointer stack_pointer;
  gpointer mapping;
  gconstpointer first_frame;
  gboolean has_guard;
  void (*function) (gpointer data);
  gpointer data;
#ifdef WITH_ASAN
  const void *bottom;
  gsize size;
  CugCpuFiber *previous;
#endif
#ifdef WITH_TSAN
  gpointer tsan_fiber;
#endif
};

static int n_guards;

/* Saves the registers that a call must keep, and takes those of another stack. swapcontext() costs
 * 30 times as much, since it also asks the kernel for the signal mask. */
G_GNUC_INTERNAL void cug_cpu_swap_stacks (gpointer *from, gpointer to);

/* Where a new fiber's first switch returns to: calls one saved register with another. */
G_GNUC_INTERNAL void cug_cpu_enter_stack (void);

#define FUNCTION(name, body)                                                                       \
  __asm__(".pushsection .text\n.p2align 4\n.globl " name "\n.hidden " name "\n.type " name         \
          ", %function\n" name ":\n" body ".size " name ", . - " name "\n.popsection\n")

/* clang-format off */
#if defined(__x86_64__)
enum { SLOT_FUNCTION = 3, SLOT_ARGUMENT = 4, SLOT_RETURN = 6, N_SLOTS = 7 };

FUNCTION ("cug_cpu_swap_stacks",
          "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
          "mov %rsp, (%rdi); mov %rsi, %rsp\n"
          "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
          "ret\n");
FUNCTION ("cug_cpu_enter_stack",
          ".cfi_startproc; .cfi_undefined rip\n"
          "mov %rbx, %rdi; call *%r12; ud2\n"
          ".cfi_endproc\n");
#elif defined(__aarch64__)
enum { SLOT_FUNCTION = 0, SLOT_ARGUMENT = 1, SLOT_RETURN = 11, N_SLOTS = 20 };

#define REGISTERS(move) \
  move " x19, x20, [sp]\n"       move " x21, x22, [sp, #16]\n"  move " x23, x24, [sp, #32]\n" \
  move " x25, x26, [sp, #48]\n"  move " x27, x28, [sp, #64]\n"  move " x29, x30, [sp, #80]\n" \
  move " d8, d9, [sp, #96]\n"    move " d10, d11, [sp, #112]\n" move " d12, d13, [sp, #128]\n" \
  move " d14, d15, [sp, #144]\n"

FUNCTION ("cug_cpu_swap_stacks",
          "sub sp, sp, #160\n" REGISTERS ("stp")
          "mov x2, sp\n str x2, [x0]\n mov sp, x1\n"
          REGISTERS ("ldp") "add sp, sp, #160\n"
          "ret\n");
FUNCTION ("cug_cpu_enter_stack",
          ".cfi_startproc\n .cfi_undefined x30\n"
          "mov x0, x20\n blr x19\n brk #0\n"
          ".cfi_endproc\n");
#else
#error "Like CUDA itself, the CPU device needs x86-64 or AArch64"
#endif
/* clang-format on */

static void
finish_switch (CugCpuFiber *self, gpointer fake_stack)
{
#ifdef WITH_ASAN
  __sanitizer_finish_switch_fiber (fake_stack, &self->previous->bottom, &self->previous->size);
#endif
}

static void
start_fiber (CugCpuFiber *self)
{
  finish_switch (self, NULL);
  self->function (self->data);
}

CugCpuFiber *
cug_cpu_fiber_new (void (*function) (gpointer data), gpointer data)
{
  static int serial;
  char *mapping = mmap (NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  /* Without this, the tops of all stacks would compete for the same few lines of the cache. */
  gsize stagger = (guint) g_atomic_int_add (&serial, 1) % 128 * 320;
  CugCpuFiber *self;
  gpointer *frame;

  if (mapping == MAP_FAILED)
    return NULL;

  madvise (mapping, STACK_SIZE, MADV_NOHUGEPAGE);

  self = g_new0 (CugCpuFiber, 1);
  self->mapping = mapping;
  self->function = function;
  self->data = data;
  self->has_guard = g_atomic_int_get (&n_guards) < MAX_GUARDS &&
                    mprotect (mapping, sysconf (_SC_PAGESIZE), PROT_NONE) == 0;
  g_atomic_int_add (&n_guards, self->has_guard);

  frame = (gpointer *) (mapping + STACK_SIZE - 64 - stagger) - N_SLOTS;
  frame[SLOT_FUNCTION] = (gpointer) start_fiber;
  frame[SLOT_ARGUMENT] = self;
  frame[SLOT_RETURN] = (gpointer) cug_cpu_enter_stack;
  self->stack_pointer = frame;
  self->first_frame = frame;

#ifdef WITH_ASAN
  self->bottom = mapping;
  self->size = STACK_SIZE;
#endif
#ifdef WITH_TSAN
  self->tsan_fiber = __tsan_create_fiber (0);
#endif
  return self;
}

CugCpuFiber *
cug_cpu_fiber_new_for_thread (void)
{
  CugCpuFiber *self = g_new0 (CugCpuFiber, 1);

#ifdef WITH_TSAN
  self->tsan_fiber = __tsan_get_current_fiber ();
#endif
  return self;
}

void
cug_cpu_fiber_free (CugCpuFiber *self)
{
  if (self->mapping != NULL)
    {
#ifdef WITH_ASAN
      __asan_unpoison_memory_region (self->mapping, STACK_SIZE);
#endif
#ifdef WITH_TSAN
      __tsan_destroy_fiber (self->tsan_fiber);
#endif
      munmap (self->mapping, STACK_SIZE);
      g_atomic_int_add (&n_guards, -self->has_guard);
    }

  g_free (self);
}

gboolean
cug_cpu_fiber_has_address (const CugCpuFiber *self, guint64 address)
{
  return address - (guintptr) self->mapping < STACK_SIZE;
}

gsize
cug_cpu_fiber_get_depth (const CugCpuFiber *self, gconstpointer frame)
{
  return (guintptr) self->first_frame - (guintptr) frame;
}

void
cug_cpu_fiber_switch (CugCpuFiber *self, CugCpuFiber *next)
{
  gpointer stack_pointer = next->stack_pointer;
  gpointer fake_stack = NULL;

#ifdef WITH_ASAN
  next->previous = self;
  __sanitizer_start_switch_fiber (&fake_stack, next->bottom, next->size);
#endif
#ifdef WITH_TSAN
  __tsan_switch_to_fiber (next->tsan_fiber, 0);
#endif
  cug_cpu_swap_stacks (&self->stack_pointer, stack_pointer);
  finish_switch (self, fake_stack);
}
