/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/signature/cug-elf-private.h"

#include <string.h>

/* In a relocatable cubin, these stand for SHT_NOBITS. */
#define SHT_CUDA_GLOBAL (SHT_LOPROC + 0x07)
#define SHT_CUDA_LOCAL (SHT_LOPROC + 0x09)
#define SHT_CUDA_SHARED (SHT_LOPROC + 0x0a)
#define SHT_CUDA_RESERVED_SHARED (SHT_LOPROC + 0x15)

static gboolean
elf_contains (const CugElf *self, guint64 offset, guint64 size)
{
  gsize total = g_bytes_get_size (self->bytes);

  return offset <= total && size <= total - offset;
}

static const char *
get_elf_bytes (const CugElf *self, guint64 offset)
{
  return (const char *) g_bytes_get_data (self->bytes, NULL) + offset;
}

static gboolean
takes_space (const Elf64_Shdr *section)
{
  switch (section->sh_type)
    {
    case SHT_NULL:
    case SHT_NOBITS:
    case SHT_CUDA_GLOBAL:
    case SHT_CUDA_LOCAL:
    case SHT_CUDA_SHARED:
    case SHT_CUDA_RESERVED_SHARED:
      return FALSE;
    default:
      return TRUE;
    }
}

static gboolean
has_string (const CugElf *self, guint table, guint64 offset)
{
  const Elf64_Shdr *section;

  if (table >= self->n_sections)
    return FALSE;

  section = &self->sections[table];
  return section->sh_type == SHT_STRTAB && offset < section->sh_size &&
         *get_elf_bytes (self, section->sh_offset + section->sh_size - 1) == '\0';
}

static gboolean
check_segments (const CugElf *self)
{
  const Elf64_Ehdr *header = &self->header;

  if (header->e_phnum > 0 &&
      (header->e_phentsize != sizeof (Elf64_Phdr) ||
       !elf_contains (self, header->e_phoff, header->e_phnum * sizeof (Elf64_Phdr))))
    return FALSE;

  for (guint i = 0; i < header->e_phnum; i++)
    {
      Elf64_Phdr segment;

      memcpy (&segment, get_elf_bytes (self, header->e_phoff + i * sizeof segment), sizeof segment);
      if (!elf_contains (self, segment.p_offset, segment.p_filesz))
        return FALSE;
    }

  return TRUE;
}

static gboolean
read_sections (CugElf *self)
{
  const Elf64_Ehdr *header = &self->header;
  gsize size = header->e_shnum * sizeof (Elf64_Shdr);

  if (size == 0 || header->e_shentsize != sizeof (Elf64_Shdr) ||
      !elf_contains (self, header->e_shoff, size))
    return FALSE;

  self->sections = g_memdup2 (get_elf_bytes (self, header->e_shoff), size);
  self->n_sections = header->e_shnum;

  for (guint i = 0; i < self->n_sections; i++)
    if (takes_space (&self->sections[i]) &&
        !elf_contains (self, self->sections[i].sh_offset, self->sections[i].sh_size))
      return FALSE;

  for (guint i = 0; i < self->n_sections; i++)
    if (!has_string (self, header->e_shstrndx, self->sections[i].sh_name))
      return FALSE;

  return TRUE;
}

static gboolean
read_symbols (CugElf *self)
{
  for (guint i = 0; i < self->n_sections && self->symbols == NULL; i++)
    {
      const Elf64_Shdr *section = &self->sections[i];

      if (section->sh_type != SHT_SYMTAB)
        continue;

      self->symbols = cug_elf_read (self, section, 0, section->sh_size);
      self->n_symbols = section->sh_size / sizeof (Elf64_Sym);
      self->symbol_names = section->sh_link;
    }

  for (guint i = 0; i < self->n_symbols; i++)
    if (!has_string (self, self->symbol_names, self->symbols[i].st_name))
      return FALSE;

  return TRUE;
}

CugElf *
cug_elf_new (GBytes *bytes)
{
  g_autoptr (CugElf) self = g_new0 (CugElf, 1);

  self->bytes = g_bytes_ref (bytes);
  if (!elf_contains (self, 0, sizeof self->header))
    return NULL;

  memcpy (&self->header, get_elf_bytes (self, 0), sizeof self->header);
  if (memcmp (self->header.e_ident, ELFMAG, SELFMAG) != 0 ||
      self->header.e_ident[EI_CLASS] != ELFCLASS64 ||
      self->header.e_ident[EI_DATA] != ELFDATA2LSB || !check_segments (self) ||
      !read_sections (self) || !read_symbols (self))
    return NULL;

  return g_steal_pointer (&self);
}

void
cug_elf_free (CugElf *self)
{
  g_bytes_unref (self->bytes);
  g_free (self->sections);
  g_free (self->symbols);
  g_free (self);
}

const char *
cug_elf_get_symbol_name (const CugElf *self, const Elf64_Sym *symbol)
{
  return get_elf_bytes (self, self->sections[self->symbol_names].sh_offset + symbol->st_name);
}

const char *
cug_elf_get_section_name (const CugElf *self, const Elf64_Shdr *section)
{
  return get_elf_bytes (self, self->sections[self->header.e_shstrndx].sh_offset + section->sh_name);
}

gboolean
cug_elf_section_is_writable (const CugElf *self, const Elf64_Shdr *section)
{
  return section != NULL && (section->sh_flags & (SHF_WRITE | SHF_TLS)) == SHF_WRITE &&
         !g_str_has_prefix (cug_elf_get_section_name (self, section), ".data.rel.ro");
}

const Elf64_Shdr *
cug_elf_get_section_of (const CugElf *self, const Elf64_Sym *symbol)
{
  if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= self->n_sections)
    return NULL;

  return &self->sections[symbol->st_shndx];
}

const Elf64_Sym *
cug_elf_find_symbol (const CugElf *self, const char *name)
{
  for (guint i = 0; i < self->n_symbols; i++)
    if (g_str_equal (cug_elf_get_symbol_name (self, &self->symbols[i]), name))
      return &self->symbols[i];

  return NULL;
}

gpointer
cug_elf_read (const CugElf *self, const Elf64_Shdr *section, guint64 offset, guint64 size)
{
  if (section == NULL || !takes_space (section) || offset > section->sh_size ||
      size > section->sh_size - offset)
    return NULL;

  return g_memdup2 (get_elf_bytes (self, section->sh_offset + offset), size);
}
