/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <elf.h>
#include <glib.h>

/* A 64-bit ELF file, be it a host object or a cubin, all of whose parts lie within its bytes. */
typedef struct
{
  GBytes *bytes;
  Elf64_Ehdr header;
  Elf64_Shdr *sections;
  guint n_sections;
  Elf64_Sym *symbols;
  guint n_symbols;
  guint symbol_names; /* the section that holds them */
} CugElf;

/* NULL if @bytes are no such file, or are cut short. */
CugElf *cug_elf_new (GBytes *bytes);
void cug_elf_free (CugElf *self);

const char *cug_elf_get_symbol_name (const CugElf *self, const Elf64_Sym *symbol);
const char *cug_elf_get_section_name (const CugElf *self, const Elf64_Shdr *section);

/* Whether a host object's @section, which may be NULL, holds data that all threads share and can
 * change. */
gboolean cug_elf_section_is_writable (const CugElf *self, const Elf64_Shdr *section);

/* NULL for a symbol that is undefined or absolute. */
const Elf64_Shdr *cug_elf_get_section_of (const CugElf *self, const Elf64_Sym *symbol);

const Elf64_Sym *cug_elf_find_symbol (const CugElf *self, const char *name);

/* A copy of @size bytes at @offset in @section, or NULL if the file holds none there. */
gpointer cug_elf_read (const CugElf *self, const Elf64_Shdr *section, guint64 offset, guint64 size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugElf, cug_elf_free)
