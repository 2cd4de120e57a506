/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-code-private.h"

#include "archive/code/cug-code-restore-private.h"
#include "archive/code/cug-variables-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-heap-private.h"

/* Threads speed up copying and compiling. The driver still loads one module at a time. */
#define MAX_THREADS 4

typedef struct
{
  guint64 size;
  CugBuffer *buffer;              /* NULL until it is asked for */
  const CugVariable *counterpart; /* in a program that was compiled here */
} StoredVariable;

typedef struct
{
  CugRestoredProgram restored;
  GArray *kernels;              /* the indices of its kernels */
  GHashTable *stored_variables; /* the file's symbol → StoredVariable */
  GArray *variables;            /* of CugVariable, as compiled here; NULL until they are needed */
  GError *failure;
} ProgramEntry;

struct _CugCode
{
  CugDevice *device;
  ProgramEntry *entries;
  guint n_entries;
  CugKernel **kernels;
  guint n_kernels;
};

typedef struct
{
  CugCode *code;
  GVariant *record;
  CugBlobReader *blobs;
  GCancellable *cancellable;
  int next_entry;
  int has_failed;
} CodeLoad;

static void
free_stored_variable (gpointer data)
{
  StoredVariable *variable = data;

  g_clear_object (&variable->buffer);
  g_free (variable);
}

static void
clear_program_entry (ProgramEntry *entry)
{
  g_array_unref (entry->kernels);
  g_hash_table_unref (entry->stored_variables);
  g_clear_pointer (&entry->variables, g_array_unref);
  g_clear_error (&entry->failure);
  cug_restored_program_clear (&entry->restored);
}

void
cug_code_free (CugCode *self)
{
  for (guint i = 0; i < self->n_kernels; i++)
    g_clear_object (&self->kernels[i]);
  for (guint i = 0; i < self->n_entries; i++)
    clear_program_entry (&self->entries[i]);

  g_free (self->kernels);
  g_free (self->entries);
  g_object_unref (self->device);
  g_free (self);
}

static CugCode *
make_empty_code (GVariant *record, CugDevice *device)
{
  CugCode *self = g_new (CugCode, 1);

  self->device = g_object_ref (device);
  self->n_entries = cug_code_record_count (record, CUG_CODE_PROGRAMS);
  self->entries = g_new0 (ProgramEntry, self->n_entries);
  self->n_kernels = cug_code_record_count (record, CUG_CODE_KERNELS);
  self->kernels = g_new0 (CugKernel *, self->n_kernels);

  for (guint i = 0; i < self->n_entries; i++)
    self->entries[i] = (ProgramEntry){
      .kernels = g_array_new (FALSE, FALSE, sizeof (guint)),
      .stored_variables =
          g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_stored_variable),
    };

  for (guint i = 0; i < self->n_kernels; i++)
    {
      g_auto (CugKernelRecord) kernel = { 0 };

      cug_kernel_record_init (&kernel, record, i);
      g_array_append_val (self->entries[kernel.program].kernels, i);
    }

  return self;
}

static void
read_stored_variable (ProgramEntry *entry, GVariant *list, gsize index)
{
  StoredVariable *variable = g_new0 (StoredVariable, 1);
  char *symbol;

  g_variant_get_child (list, index, "(st)", &symbol, &variable->size);
  g_hash_table_insert (entry->stored_variables, symbol, variable);
}

static gboolean
load_program_entry (CodeLoad *load, guint index, GError **error)
{
  ProgramEntry *entry = &load->code->entries[index];
  g_auto (CugProgramRecord) program = { 0 };

  cug_program_record_init (&program, load->record, index);
  if (g_cancellable_set_error_if_cancelled (load->cancellable, error) ||
      !cug_restored_program_init (&entry->restored, &program, load->blobs, load->code->device,
                                  error))
    return FALSE;

  for (gsize i = 0; i < g_variant_n_children (program.variables); i++)
    read_stored_variable (entry, program.variables, i);

  for (guint i = 0; i < entry->kernels->len; i++)
    {
      guint number = g_array_index (entry->kernels, guint, i);
      g_auto (CugKernelRecord) kernel = { 0 };

      cug_kernel_record_init (&kernel, load->record, number);
      load->code->kernels[number] =
          cug_restored_program_load_kernel (&entry->restored, &kernel, error);
      if (load->code->kernels[number] == NULL)
        return FALSE;
    }

  return TRUE;
}

static gpointer
load_program_entries (gpointer data)
{
  CodeLoad *load = data;

  while (!g_atomic_int_get (&load->has_failed))
    {
      guint index = g_atomic_int_add (&load->next_entry, 1);

      if (index >= load->code->n_entries)
        break;
      if (!load_program_entry (load, index, &load->code->entries[index].failure))
        g_atomic_int_set (&load->has_failed, TRUE);
    }

  return NULL;
}

CugCode *
cug_code_load (GVariant *record,
               const CugContainer *container,
               CugDevice *device,
               GCancellable *cancellable,
               GError **error)
{
  g_autoptr (CugCode) self = make_empty_code (record, device);
  g_autoptr (CugBlobReader) blobs = cug_blob_reader_new (container);
  CodeLoad load = { .code = self, .record = record, .blobs = blobs, .cancellable = cancellable };
  guint n_threads = MIN (MIN (MAX_THREADS, g_get_num_processors ()), self->n_entries);
  GThread *threads[MAX_THREADS] = { NULL };

  for (guint i = 1; i < n_threads; i++)
    threads[i] = g_thread_try_new ("cug-load-code", load_program_entries, &load, NULL);
  load_program_entries (&load);
  for (guint i = 1; i < n_threads; i++)
    g_clear_pointer (&threads[i], g_thread_join);

  for (guint i = 0; i < self->n_entries; i++)
    if (self->entries[i].failure != NULL)
      {
        g_propagate_error (error, g_steal_pointer (&self->entries[i].failure));
        return NULL;
      }

  return g_steal_pointer (&self);
}

CugKernel *
cug_code_get_kernel (CugCode *self, guint index, GError **error)
{
  if (index >= self->n_kernels)
    return cug_fail_malformed_null (error, "it has no kernel %u", index);

  return self->kernels[index];
}

static gboolean
list_compiled_variables (ProgramEntry *entry, GError **error)
{
  CugProgram *program = entry->restored.program;
  g_autoptr (GArray) variables = NULL;
  g_auto (CugScope) scope = { 0 };

  if (entry->variables != NULL)
    return TRUE;

  variables = cug_variables_new ();
  if (!cug_scope_enter (&scope, program->device->context, error) ||
      !cug_variables_add_module (variables, 0, program->device, program->module->handle,
                                 program->binary->image, program->binary->variables, error))
    return FALSE;

  entry->variables = g_steal_pointer (&variables);
  return TRUE;
}

/* No kernel here uses the variable by its name, but a node or another variable may point to it. */
static CugBuffer *
allocate_unused_variable (CugProgram *program, guint64 size, GError **error)
{
  CugBuffer *buffer = cug_device_allocate_block (program->device, size, error);

  if (buffer != NULL)
    cug_lifetime_keep (program->module, cug_lifetime_hold (buffer->allocation));

  return buffer;
}

static CugBuffer *
open_stored_variable (ProgramEntry *entry,
                      const char *symbol,
                      StoredVariable *stored,
                      GError **error)
{
  CugProgram *program = entry->restored.program;
  const CugVariable *variable;

  if (!cug_restored_program_was_compiled (&entry->restored))
    return cug_program_get_global (program, symbol, error);

  if (!list_compiled_variables (entry, error) ||
      !cug_variables_match (entry->variables, symbol, stored->size, &variable, error))
    return NULL;
  if (variable == NULL)
    return allocate_unused_variable (program, stored->size, error);

  stored->counterpart = variable;
  return cug_program_get_global (program, variable->name, error);
}

CugBuffer *
cug_code_get_variable (CugCode *self, guint program, const char *name, GError **error)
{
  ProgramEntry *entry = program < self->n_entries ? &self->entries[program] : NULL;
  StoredVariable *stored =
      entry != NULL ? g_hash_table_lookup (entry->stored_variables, name) : NULL;

  if (stored == NULL)
    return cug_fail_malformed_null (error, "program %u has no variable %s", program, name);

  if (stored->buffer == NULL)
    stored->buffer = open_stored_variable (entry, name, stored, error);
  if (stored->buffer == NULL)
    return NULL;
  if (stored->buffer->size != stored->size)
    return cug_fail_malformed_null (error, "the size of %s is not its binary's", name);

  return g_object_ref (stored->buffer);
}

const GArray *
cug_code_get_linked_words (CugCode *self, guint program, const char *name)
{
  const StoredVariable *stored =
      g_hash_table_lookup (self->entries[program].stored_variables, name);

  return stored->counterpart != NULL ? stored->counterpart->linked_words : NULL;
}
