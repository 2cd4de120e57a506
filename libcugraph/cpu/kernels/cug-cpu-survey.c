/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/kernels/cug-cpu-survey-private.h"

#include <string.h>

#define CONSTRUCTORS ".init_array."
#define VOLATILE_HOOKS "__tsan_*volatile_*"

static void
read_references (CugCpuSurvey *self)
{
  const CugElf *elf = self->elf;

  self->references = g_new0 (GArray *, elf->n_sections);
  for (guint i = 0; i < elf->n_sections; i++)
    {
      const Elf64_Shdr *section = &elf->sections[i];
      g_autofree Elf64_Rela *relocations = NULL;
      GArray *symbols;

      if (section->sh_type != SHT_RELA || section->sh_info >= elf->n_sections ||
          self->references[section->sh_info] != NULL)
        continue;

      relocations = cug_elf_read (elf, section, 0, section->sh_size);
      symbols = g_array_new (FALSE, FALSE, sizeof (Elf64_Sym));
      for (gsize j = 0; j < section->sh_size / sizeof *relocations; j++)
        if (ELF64_R_SYM (relocations[j].r_info) < elf->n_symbols)
          g_array_append_val (symbols, elf->symbols[ELF64_R_SYM (relocations[j].r_info)]);

      self->references[section->sh_info] = symbols;
    }
}

static gboolean
is_kernel (const CugElf *elf, const Elf64_Sym *symbol)
{
  const Elf64_Shdr *section = cug_elf_get_section_of (elf, symbol);

  return ELF64_ST_TYPE (symbol->st_info) == STT_FUNC && section != NULL &&
         section->sh_addralign == CUG_CPU_KERNEL_ALIGNMENT;
}

static gboolean
is_mutable_variable (const CugElf *elf, const Elf64_Sym *symbol)
{
  return ELF64_ST_TYPE (symbol->st_info) == STT_OBJECT &&
         cug_elf_section_is_writable (elf, cug_elf_get_section_of (elf, symbol));
}

gboolean
cug_cpu_is_dynamic_shared (const Elf64_Sym *symbol)
{
  return ELF64_ST_TYPE (symbol->st_info) == STT_TLS && symbol->st_shndx == SHN_UNDEF;
}

/* The kernel that a section points to. Only its section is named if the kernel is static. */
static const char *
find_target (CugCpuSurvey *self, guint section)
{
  const CugElf *elf = self->elf;
  GArray *targets = section < elf->n_sections ? self->references[section] : NULL;

  for (guint i = 0; targets != NULL && targets->len > 0 && i < elf->n_symbols; i++)
    if (elf->symbols[i].st_shndx == g_array_index (targets, Elf64_Sym, 0).st_shndx &&
        is_kernel (elf, &elf->symbols[i]))
      return cug_elf_get_symbol_name (elf, &elf->symbols[i]);

  return NULL;
}

static gboolean
name_instances (CugCpuSurvey *self, char **instances, GError **error)
{
  for (guint i = 0; instances[i] != NULL; i++)
    {
      g_autofree char *name = g_strdup_printf (CUG_CPU_INSTANCE_PREFIX "%u", i);
      const Elf64_Sym *pointer = cug_elf_find_symbol (self->elf, name);
      const char *symbol = pointer != NULL ? find_target (self, pointer->st_shndx) : NULL;

      if (symbol == NULL || !cug_entities_name_instance (self->entities, symbol, instances[i]))
        return cug_fail (error, COMPILE,
                         "%s is not a __global__ function: name only kernels with add_instance()",
                         instances[i]);
    }

  return TRUE;
}

CugCpuSurvey *
cug_cpu_survey_new (GBytes *object, char **instances, GError **error)
{
  static const char *const printers[] = { "printf", "puts", "putchar", NULL };
  g_autoptr (CugCpuSurvey) self = NULL;
  CugElf *elf = cug_elf_new (object);

  if (elf == NULL)
    return cug_fail_null (error, COMPILE,
                          "The C++ compiler made no 64-bit ELF object file: name a compiler for "
                          "this machine in CUG_CXX");

  self = g_new0 (CugCpuSurvey, 1);
  self->elf = elf;
  self->entities = cug_entities_new ();
  read_references (self);

  for (guint i = 0; i < elf->n_symbols; i++)
    {
      const Elf64_Sym *symbol = &elf->symbols[i];
      const char *name = cug_elf_get_symbol_name (elf, symbol);

      if (is_kernel (elf, symbol) || is_mutable_variable (elf, symbol))
        cug_entities_add (self->entities, name, is_kernel (elf, symbol));

      if (is_mutable_variable (elf, symbol) && !g_str_has_prefix (name, CUG_CPU_INSTANCE_PREFIX))
        self->has_writable_data = TRUE;

      self->has_volatile_access |= g_pattern_match_simple (VOLATILE_HOOKS, name);
      self->prints |= g_strv_contains (printers, name);
      self->has_dynamic_shared |= cug_cpu_is_dynamic_shared (symbol);
    }

  return name_instances (self, instances, error) ? g_steal_pointer (&self) : NULL;
}

void
cug_cpu_survey_free (CugCpuSurvey *self)
{
  for (guint i = 0; i < self->elf->n_sections; i++)
    g_clear_pointer (&self->references[i], g_array_unref);

  g_free (self->references);
  g_ptr_array_unref (self->entities);
  cug_elf_free (self->elf);
  g_free (self);
}

/* The variables that the prelude keeps for each thread of the host. */
static gboolean
is_built_in (const char *section_name)
{
  return g_regex_match_simple ("^\\.t\\w+\\.(_ZN5__cug|(_ZL\\d)?(threadIdx|blockIdx|blockDim|"
                               "gridDim)$|_ZGV|__tls_guard)",
                               section_name, G_REGEX_RAW, 0);
}

/* The kernel, a symbol for each section that it reaches, and the undefined symbols that those use. */
static GPtrArray *
list_reachable_symbols (CugCpuSurvey *self, const char *kernel)
{
  g_autofree gboolean *seen = g_new0 (gboolean, self->elf->n_sections);
  const Elf64_Sym *start = cug_elf_find_symbol (self->elf, kernel);
  GPtrArray *reached = g_ptr_array_new ();

  g_ptr_array_add (reached, (gpointer) start);
  seen[start->st_shndx] = TRUE;

  for (guint i = 0; i < reached->len; i++)
    {
      const Elf64_Sym *symbol = reached->pdata[i];
      GArray *targets = NULL;

      if (cug_elf_get_section_of (self->elf, symbol) != NULL)
        targets = self->references[symbol->st_shndx];

      for (guint j = 0; targets != NULL && j < targets->len; j++)
        {
          Elf64_Sym *target = &g_array_index (targets, Elf64_Sym, j);
          gboolean is_defined = cug_elf_get_section_of (self->elf, target) != NULL;

          if (!is_defined || !seen[target->st_shndx])
            g_ptr_array_add (reached, target);
          if (is_defined)
            seen[target->st_shndx] = TRUE;
        }
    }

  return reached;
}

guint64
cug_cpu_survey_get_shared_memory (CugCpuSurvey *self, const char *kernel)
{
  g_autoptr (GPtrArray) reached = list_reachable_symbols (self, kernel);
  guint64 size = 0;

  for (guint i = 0; i < reached->len; i++)
    {
      const Elf64_Shdr *section = cug_elf_get_section_of (self->elf, reached->pdata[i]);

      if (section != NULL && (section->sh_flags & SHF_TLS) != 0 &&
          !is_built_in (cug_elf_get_section_name (self->elf, section)))
        size += section->sh_size;
    }

  return size;
}

CugKernelTraits
cug_cpu_survey_get_traits (CugCpuSurvey *self, const char *kernel, gboolean is_relocatable)
{
  static const char *const heap[] = { "malloc", "calloc", "realloc", "free", NULL };
  static const char *const linkers_own[] = { "__tls_get_addr", "_GLOBAL_OFFSET_TABLE_", NULL };
  g_autoptr (GPtrArray) reached = list_reachable_symbols (self, kernel);

  for (guint i = 0; i < reached->len; i++)
    {
      const Elf64_Sym *symbol = reached->pdata[i];
      const char *name = cug_elf_get_symbol_name (self->elf, symbol);

      if (symbol->st_shndx != SHN_UNDEF || cug_cpu_is_dynamic_shared (symbol) ||
          g_strv_contains (linkers_own, name) || g_str_has_prefix (name, "__tsan_"))
        continue;

      if (is_relocatable || g_strv_contains (heap, name))
        return CUG_KERNEL_TRAIT_NO_TEXTURES;
    }

  return CUG_KERNEL_TRAITS_ALL;
}

static gboolean
reaches_symbol (CugCpuSurvey *self, const char *kernel, const char *pattern)
{
  g_autoptr (GPtrArray) reached = list_reachable_symbols (self, kernel);

  for (guint i = 0; i < reached->len; i++)
    if (g_pattern_match_simple (pattern, cug_elf_get_symbol_name (self->elf, reached->pdata[i])))
      return TRUE;

  return FALSE;
}

gboolean
cug_cpu_survey_accesses_volatile (CugCpuSurvey *self, const char *kernel)
{
  return reaches_symbol (self, kernel, VOLATILE_HOOKS);
}

gboolean
cug_cpu_survey_has_inline_ptx (CugCpuSurvey *self, const char *kernel)
{
  return reaches_symbol (self, kernel, "__cug_inline_ptx");
}

gboolean
cug_cpu_survey_uses_variables (CugCpuSurvey *self, const char *kernel)
{
  g_autoptr (GPtrArray) reached = list_reachable_symbols (self, kernel);

  for (guint i = 0; i < reached->len; i++)
    if (cug_elf_section_is_writable (self->elf,
                                     cug_elf_get_section_of (self->elf, reached->pdata[i])))
      return TRUE;

  return FALSE;
}

guint
cug_cpu_survey_get_max_threads (CugCpuSurvey *self, const char *kernel)
{
  const CugElf *elf = self->elf;
  const Elf64_Sym *symbol = cug_elf_find_symbol (elf, kernel);

  for (guint i = 0; i < elf->n_sections; i++)
    {
      const char *name = cug_elf_get_section_name (elf, &elf->sections[i]);
      GArray *targets = self->references[i];
      guint64 priority;

      if (targets == NULL || !g_str_has_prefix (name, CONSTRUCTORS) ||
          !g_ascii_string_to_unsigned (name + strlen (CONSTRUCTORS), 10, CUG_CPU_BOUND_BASE,
                                       G_MAXUINT16, &priority, NULL))
        continue;

      for (guint j = 0; j < targets->len; j++)
        if (g_array_index (targets, Elf64_Sym, j).st_shndx == symbol->st_shndx)
          return priority - CUG_CPU_BOUND_BASE;
    }

  return 0;
}
