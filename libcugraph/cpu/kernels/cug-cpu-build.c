/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Builds a surveyed program. A table is appended to the source, which wraps each kernel in the loop
 * that runs its threads, and asks for its signature.
 *
 * Kernels whose warps run in step are watched, which is slow. So where it is safe they get an object
 * of their own, made from the same source, and the program's other kernels keep their speed. */

#include "cpu/kernels/cug-cpu-build-private.h"

#include "cpu/cug-cpu-function-private.h"
#include "cpu/kernels/cug-cpu-pass-private.h"

/* What one object holds. */
typedef struct
{
  const CugCpuJob *job;
  CugCpuPass pass;
  GHashTable *entities; /* a set; NULL for all of them */
} Unit;

/* A function of another part may access volatile memory. */
static gboolean
runs_in_step (const CugCpuJob *job, const char *kernel)
{
  if (job->attempt->request->options->relocatable &&
      cug_cpu_survey_get_traits (job->survey, kernel, TRUE) != CUG_KERNEL_TRAITS_ALL)
    return TRUE;

  return job->mentions_volatile && cug_cpu_survey_accesses_volatile (job->survey, kernel);
}

static void
append_kernel_record (const CugCpuJob *job, const CugEntity *kernel, guint index, GString *records)
{
  g_string_append_printf (
      records,
      "{ \"%s\", __cug::Entry<decltype (%s), %s>::run, &__cug_signature_%u, %u, %u, %d, %s },\n",
      kernel->symbol, kernel->address, kernel->address, index,
      (guint) cug_cpu_survey_get_shared_memory (job->survey, kernel->symbol),
      cug_cpu_survey_get_max_threads (job->survey, kernel->symbol),
      runs_in_step (job, kernel->symbol),
      job->survey->has_dynamic_shared ? "__cug_get_dynamic_shared" : "nullptr");
}

static char *
format_tables (const Unit *unit, CugEntity *const *entities, guint n_entities)
{
  const CugCpuJob *job = unit->job;
  g_autoptr (GString) kernels = g_string_new (NULL);
  g_autoptr (GString) variables = g_string_new (NULL);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < n_entities; i++)
    {
      const char *address = entities[i]->address;

      if (address == NULL)
        continue;

      g_string_append_printf (text,
                              "static constexpr __cug::Signature<decltype (%s)>::type "
                              "__cug_signature_%u __asm__ (\"__cug_signature_%u\") "
                              "__attribute__ ((__used__)) {};\n",
                              address, i, i);

      if (unit->entities != NULL && !g_hash_table_contains (unit->entities, entities[i]))
        continue;

      if (entities[i]->is_kernel)
        append_kernel_record (job, entities[i], i, kernels);
      else
        g_string_append_printf (variables, "{ \"%s\", %s, sizeof *%s },\n", entities[i]->symbol,
                                address, address);
    }

  if (job->survey->has_dynamic_shared)
    g_string_append_printf (text,
                            "__attribute__ ((__weak__, __used__, __aligned__ (1024))) "
                            "__thread char " CUG_CPU_DYNAMIC_SHARED "[%d];\n"
                            "__CUG_UNWATCHED static void *__cug_get_dynamic_shared () "
                            "{ return " CUG_CPU_DYNAMIC_SHARED "; }\n",
                            CUG_CPU_SHARED_MEMORY_OPT_IN);

  g_string_append_printf (
      text,
      "static const CugCpuKernelRecord __cug_kernels[] = {\n%s{} };\n"
      "static const CugCpuVariableRecord __cug_variables[] = {\n%s{} };\n"
      "static const CugCpuUnit __cug_unit = { __cug_kernels, __cug_variables, %d, %d };\n"
      "__attribute__ ((__used__, __section__ (\"cug_units\")))\n"
      "static const CugCpuUnit *__cug_unit_address = &__cug_unit;\n",
      kernels->str, variables->str, job->survey->prints, job->is_strict);
  return g_string_free (text, FALSE);
}

static gboolean
probe_entities (CugEntity *const *entities, guint n_entities, gpointer data)
{
  const Unit *unit = data;
  g_autofree char *tables = format_tables (unit, entities, n_entities);
  g_autofree char *log = cug_cpu_job_run_pass (unit->job, CUG_CPU_PASS_CHECK, tables, NULL);

  return log != NULL;
}

static char *
compile_unit (const Unit *unit, GError **error)
{
  GPtrArray *entities = unit->job->survey->entities;
  g_autofree char *tables = format_tables (unit, (CugEntity **) entities->pdata, entities->len);

  return cug_cpu_job_run_pass (unit->job, unit->pass, tables, error);
}

/* The source itself has compiled by now, so a failure is most likely a name that we misspelt. */
static char *
compile_unit_with_repair (const Unit *unit, GError **error)
{
  const CugCpuJob *job = unit->job;
  Unit whole = { .job = job };
  g_autoptr (GString) notes = g_string_new (NULL);
  g_autofree char *log = compile_unit (unit, NULL);

  if (log == NULL)
    {
      if (probe_entities (NULL, 0, &whole))
        cug_entities_repair (job->survey->entities, job->attempt->request->source, probe_entities,
                             &whole, notes, "the CPU device leaves it out");
      log = compile_unit (unit, error);
    }

  return log != NULL ? g_strchug (g_strconcat (log, notes->str, NULL)) : NULL;
}

static char *
add_object (const Unit *unit, GPtrArray *objects, GError **error)
{
  g_autofree char *log = compile_unit_with_repair (unit, error);
  GBytes *object;

  if (log == NULL)
    return NULL;

  object = cug_cpu_toolchain_read (unit->job->toolchain, CUG_CPU_OBJECT_FILE, error);
  if (object == NULL)
    return NULL;

  g_ptr_array_add (objects, object);
  return g_steal_pointer (&log);
}

static gboolean
read_signatures (GPtrArray *entities, GBytes *object, GError **error)
{
  g_autoptr (CugElf) elf = cug_elf_new (object);

  for (guint i = entities->len; i-- > 0;)
    {
      CugEntity *entity = entities->pdata[i];
      g_autofree char *name = g_strdup_printf ("__cug_signature_%u", i);
      const Elf64_Sym *symbol = elf != NULL ? cug_elf_find_symbol (elf, name) : NULL;
      g_autofree guint64 *words = NULL;

      if (symbol != NULL)
        words = cug_elf_read (elf, cug_elf_get_section_of (elf, symbol), symbol->st_value,
                              symbol->st_size);

      /* The signature of a kernel without parameters is all zeros, which the file may omit. */
      if (symbol != NULL)
        entity->signature = cug_parameters_decode (words != NULL ? words : &(guint64){ 0 });
      else if (entity->address != NULL)
        return cug_fail (error, COMPILE, "The object file does not describe %s", entity->name);
      else if (entity->is_kernel)
        g_ptr_array_remove_index (entities, i);
    }

  return TRUE;
}

/* The variables must be in one object, with every kernel that uses any. Returns whether @fast has
 * a kernel. */
static gboolean
divide_entities (const CugCpuJob *job, GHashTable *watched, GHashTable *fast)
{
  GPtrArray *entities = job->survey->entities;
  gboolean watches_variables = FALSE;
  gboolean has_fast_kernel = FALSE;

  for (guint i = 0; i < entities->len; i++)
    {
      CugEntity *entity = entities->pdata[i];

      if (!entity->is_kernel || !runs_in_step (job, entity->symbol))
        continue;

      g_hash_table_add (watched, entity);
      watches_variables |= cug_cpu_survey_uses_variables (job->survey, entity->symbol);
    }

  for (guint i = 0; i < entities->len; i++)
    {
      CugEntity *entity = entities->pdata[i];

      if (watches_variables &&
          (!entity->is_kernel || cug_cpu_survey_uses_variables (job->survey, entity->symbol)))
        g_hash_table_add (watched, entity);
      if (g_hash_table_contains (watched, entity))
        continue;

      g_hash_table_add (fast, entity);
      has_fast_kernel |= entity->is_kernel;
    }

  return has_fast_kernel;
}

/* Each object has its own copy of every function, and of the thread's indices. That takes GCC's
 * -fwhole-program, and no pointer to a function may pass from one object to the other. */
static gboolean
can_have_two_objects (const CugCpuJob *job)
{
  return !job->is_strict && !job->toolchain->is_clang &&
         !job->attempt->request->options->relocatable &&
         !cug_user_files_mention (job->attempt->files,
                                  "\\bvirtual\\b|\\(\\s*\\*[\\w\\s\\[\\]]*\\)\\s*\\(");
}

char *
cug_cpu_job_build (const CugCpuJob *self, GPtrArray *objects, GError **error)
{
  g_autoptr (GHashTable) watched = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) fast = g_hash_table_new (NULL, NULL);
  Unit unit = { .job = self, .pass = CUG_CPU_PASS_BUILD };
  g_autofree char *first_log = NULL;
  g_autofree char *log = NULL;

  if (self->survey->has_volatile_access)
    {
      if (divide_entities (self, watched, fast) && can_have_two_objects (self))
        {
          unit.entities = fast;
          first_log = add_object (&unit, objects, error);
          if (first_log == NULL)
            return NULL;

          unit.entities = watched;
        }

      unit.pass = CUG_CPU_PASS_BUILD_IN_STEP;
    }

  /* Watched code that leaves no trail would fall behind another part that does. */
  if (self->is_strict && self->attempt->request->options->relocatable)
    unit.pass = CUG_CPU_PASS_BUILD_IN_STEP;

  log = add_object (&unit, objects, error);
  if (log == NULL ||
      !read_signatures (self->survey->entities, objects->pdata[objects->len - 1], error))
    return NULL;

  return first_log != NULL ? g_steal_pointer (&first_log) : g_steal_pointer (&log);
}
