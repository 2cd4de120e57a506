/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Programmatic dependent launch in PTX. The assembler may move a load that it takes for free of
 * order above `griddepcontrol.wait`, so a kernel qualifies only if each instruction is known. */

#include "driver/nvrtc/cug-ptx-overlap-private.h"

#include <string.h>

#include "cug-macros-private.h"
#include "driver/nvrtc/cug-ptx-effects-private.h"

#define PROLOGUE "\n\tgriddepcontrol.launch_dependents;\n\tgriddepcontrol.wait;"

/* Code for an older GPU counts on warps that never diverge, which a newer target would undo. */
#define OLDEST_RAISED_ARCHITECTURE 70

/* clang-format off */

/* These read no global memory, or read it in the order of the program. */
static const char *const ordered_opcodes[] = {
  "mov", "add", "ld", "st", "mul", "fma", "mad", "setp", "bra", "cvt", "cvta", "shl", "shr", "and",
  "or", "xor", "not", "sub", "selp", "ret", "abs", "activemask", "addc", "alloca", "atom", "bar",
  "barrier", "bfe", "bfi", "bfind", "bmsk", "brev", "brkpt", "brx", "call", "clz", "cnot",
  "copysign", "cos", "createpolicy", "div", "dp2a", "dp4a", "elect", "ex2", "exit", "fence", "fns",
  "griddepcontrol", "isspacep", "ldmatrix", "lg2", "lop3", "mad24", "madc", "match", "max",
  "mbarrier", "membar", "min", "mma", "movmatrix", "mul24", "nanosleep", "neg", "popc", "prmt",
  "rcp", "red", "redux", "rem", "rsqrt", "sad", "set", "shf", "shfl", "sin", "slct", "sqrt",
  "stackrestore", "stacksave", "stmatrix", "subc", "szext", "tanh", "testp", "trap", "vabsdiff",
  "vabsdiff2", "vabsdiff4", "vadd", "vadd2", "vadd4", "vavrg2", "vavrg4", "vmad", "vmax", "vmax2",
  "vmax4", "vmin", "vmin2", "vmin4", "vote", "vset", "vset2", "vset4", "vshl", "vshr", "vsub",
  "vsub2", "vsub4", "wgmma", "wmma", NULL,
};

/* The list has `.nc` because the rewriting removes it. */
static const char *const ordered_load_modifiers[] = {
  ".param", ".param::entry", ".param::func", ".global", ".shared", ".shared::cta", ".local",
  ".const", ".nc", ".weak", ".volatile", ".relaxed", ".acquire", ".mmio", ".cta", ".cluster",
  ".gpu", ".sys", ".ca", ".cg", ".cs", ".lu", ".cv", ".L1::evict_normal", ".L1::evict_unchanged",
  ".L1::evict_first", ".L1::evict_last", ".L1::no_allocate", ".L2::cache_hint", ".L2::64B",
  ".L2::128B", ".L2::256B", ".v2", ".v4", ".v8", ".b8", ".b16", ".b32", ".b64", ".b128", ".u8",
  ".u16", ".u32", ".u64", ".s8", ".s16", ".s32", ".s64", ".f32", ".f64", NULL,
};

/* clang-format on */

static gboolean
is_ordered_load (const CugPtxStatement *load)
{
  for (guint i = 1; i < load->n_tokens && *load->tokens[i].text == '.'; i++)
    if (!g_strv_contains (ordered_load_modifiers, load->tokens[i].text))
      return FALSE;

  return TRUE;
}

static const char *
judge_instruction (const CugPtxStatement *instruction)
{
  const char *opcode = instruction->tokens[0].text;

  if (cug_ptx_is_texture_instruction (instruction))
    return "it reads textures or surfaces";
  if (g_str_equal (opcode, "ldu") || (g_str_equal (opcode, "ld") && !is_ordered_load (instruction)))
    return "it has a load that may run before the kernel ahead of it has ended";
  if (g_str_equal (opcode, "cp") && !cug_ptx_statement_has (instruction, ".bulk"))
    return NULL;
  if (!g_strv_contains (ordered_opcodes, opcode))
    return "it has an instruction that is not known to wait for the kernel ahead of it";

  return NULL;
}

static const char *
judge_function (const CugPtxFunction *function)
{
  const char *reason = NULL;

  if (function->instructions == NULL)
    return cug_ptx_only_prints (function) ? NULL : "it calls code that cannot be inspected";

  for (guint i = 0; i < function->instructions->len && reason == NULL; i++)
    reason = judge_instruction (&g_array_index (function->instructions, CugPtxStatement, i));

  return reason;
}

/* Returns 0 if the PTX names no target. */
static guint64
get_target_architecture (const CugPtx *self)
{
  const char *separator = self->target.text != NULL ? strchr (self->target.text, '_') : NULL;

  return separator != NULL ? g_ascii_strtoull (separator + 1, NULL, 10) : 0;
}

const char *
cug_ptx_explain_no_overlap (const CugPtx *self, const char *kernel)
{
  g_autoptr (GPtrArray) functions = cug_ptx_list_reachable (self, kernel);
  const char *reason = NULL;

  if (get_target_architecture (self) < OLDEST_RAISED_ARCHITECTURE)
    return "it was compiled for a compute capability older than 7.0";

  for (guint i = 0; i < functions->len && reason == NULL; i++)
    reason = judge_function (functions->pdata[i]);

  return reason;
}

typedef struct
{
  gsize offset;
  gsize n_removed;
  const char *inserted;
} Edit;

static void
add_edit (GArray *edits, gsize offset, gsize n_removed, const char *inserted)
{
  Edit edit = { .offset = offset, .n_removed = n_removed, .inserted = inserted };

  g_array_append_val (edits, edit);
}

static int
compare_edits (gconstpointer a, gconstpointer b)
{
  const Edit *first = a, *second = b;

  return CUG_COMPARE (first->offset, second->offset);
}

char *
cug_overlap_rewrite_ptx (const char *ptx)
{
  g_autoptr (CugPtx) module = cug_ptx_new (ptx);
  g_autoptr (GArray) edits = g_array_new (FALSE, FALSE, sizeof (Edit));
  guint64 architecture = get_target_architecture (module);
  GString *text = g_string_new (NULL);
  gsize n_copied = 0;

  if (architecture >= OLDEST_RAISED_ARCHITECTURE && architecture < CUG_PTX_OVERLAP_ARCHITECTURE)
    add_edit (edits, module->target.offset, strlen (module->target.text),
              "sm_" G_STRINGIFY (CUG_PTX_OVERLAP_ARCHITECTURE));

  for (guint i = 0; i < module->functions->len; i++)
    {
      const CugPtxFunction *function = module->functions->pdata[i];

      if (function->is_kernel && function->instructions != NULL)
        add_edit (edits, function->body_offset, 0, PROLOGUE);
    }

  /* A load through the read-only cache counts as free of order. */
  for (guint i = 0; i < module->tokens->len; i++)
    {
      const CugPtxToken *token = &g_array_index (module->tokens, CugPtxToken, i);

      if (g_str_equal (token->text, ".nc"))
        add_edit (edits, token->offset, strlen (token->text), "");
    }

  g_array_sort (edits, compare_edits);
  for (guint i = 0; i < edits->len; i++)
    {
      const Edit *edit = &g_array_index (edits, Edit, i);

      g_string_append_len (text, ptx + n_copied, (gssize) (edit->offset - n_copied));
      g_string_append (text, edit->inserted);
      n_copied = edit->offset + edit->n_removed;
    }

  return g_string_free (g_string_append (text, ptx + n_copied), FALSE);
}
