/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-code-record-private.h"

gsize
cug_code_record_count (GVariant *record, guint member)
{
  g_autoptr (GVariant) list = g_variant_get_child_value (record, member);

  return g_variant_n_children (list);
}

void
cug_program_record_init (CugProgramRecord *self, GVariant *record, gsize index)
{
  g_autoptr (GVariant) list = g_variant_get_child_value (record, CUG_CODE_PROGRAMS);

  g_variant_get_child (list, index, "(u(&s&s&s)(tt)&s****)", &self->flags,
                       &self->target.architecture, &self->target.machine, &self->target.interface,
                       &self->offset, &self->size, &self->log, &self->kernels,
                       &self->named_variables, &self->variables, &self->sources);
}

void
cug_program_record_clear (CugProgramRecord *self)
{
  g_clear_pointer (&self->kernels, g_variant_unref);
  g_clear_pointer (&self->named_variables, g_variant_unref);
  g_clear_pointer (&self->variables, g_variant_unref);
  g_clear_pointer (&self->sources, g_variant_unref);
}

gboolean
cug_program_record_has_source (const CugProgramRecord *self)
{
  return g_variant_n_children (self->sources) > 0;
}

void
cug_kernel_record_init (CugKernelRecord *self, GVariant *record, gsize index)
{
  g_autoptr (GVariant) list = g_variant_get_child_value (record, CUG_CODE_KERNELS);

  g_variant_get_child (list, index, "(u&su*ii)", &self->program, &self->symbol, &self->flags,
                       &self->signature, &self->max_dynamic_shared_memory, &self->carveout);
}

void
cug_kernel_record_clear (CugKernelRecord *self)
{
  g_clear_pointer (&self->signature, g_variant_unref);
}
