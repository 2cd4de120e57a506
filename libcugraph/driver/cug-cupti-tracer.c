/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* CUPTI traces the whole process, and hands over buffers of records on any thread. A record's node has
 * its executable in the high half of its id, by which we leave out all other work. */

#include "cug-error-private.h"
#include "driver/cug-cupti-activity-private.h"
#include "driver/cug-cupti-callbacks-private.h"
#include "driver/cug-cupti-private.h"
#include "driver/cug-tracer-private.h"

#include <time.h>

#define BUFFER_SIZE (1 << 20)

/* The runs of kernels in conditionals' bodies go into a buffer on the device, at 48 bytes each. CUPTI
 * 13.0 never empties that, and writes on beyond its end. So we enlarge it, and stop while there is
 * still room for a long launch. */
#define BODY_BUFFER_SIZE ((size_t) 256 << 20)
#define MOST_BODY_RUNS 4000000

static struct
{
#define DECLARE(name, ...) int (*name) (__VA_ARGS__);
  CUG_CUPTI_ACTIVITY_FUNCTIONS (DECLARE)
} cupti;

static const struct
{
  int kind;
  gsize node_offset;
} layouts[] = {
#define DESCRIBE(kind, type, offset) { CUG_CUPTI_ACTIVITY_KIND_##kind, offset },
  CUG_CUPTI_RECORDS (DESCRIBE)
};

/* This lock is held from begin_tracing() to end_tracing(), since a flush spoils the records of work
 * that is still running. */
G_LOCK_DEFINE_STATIC (tracing);
static gboolean is_counting_bodies;

G_LOCK_DEFINE_STATIC (announced);
static GHashTable *announced;

G_LOCK_DEFINE_STATIC (delivered);
static GArray *delivered; /* NULL unless an executable is watched */
static guint32 watched_id;
static GHashTable *living_ids; /* NULL unless the watched executable has conditionals */
static gboolean is_any_lost;
static gboolean is_any_misattributed;
static guint64 n_body_runs; /* in the life of the process */

/* This is CUPTI's usual clock. PyTorch's profiler leaves another behind, which counts cycles. */
static guint64
read_cupti_clock (void)
{
  struct timespec now;

  clock_gettime (CLOCK_REALTIME, &now);
  return (guint64) now.tv_sec * 1000000000 + now.tv_nsec;
}

static void
provide_buffer (guint8 **buffer, size_t *size, size_t *most_records)
{
  *buffer = g_malloc (BUFFER_SIZE);
  *size = BUFFER_SIZE;
  *most_records = 0;
}

/* CUPTI 13.0 knows a node in a body by an address on the device, and never forgets the first that had it.
 * So once the driver reuses the memory of a destroyed executable, the runs are put down to that. */
static void
note_body_run (guint32 exec_id)
{
  n_body_runs++;
  if (living_ids != NULL && exec_id < watched_id)
    is_any_misattributed |= !g_hash_table_contains (living_ids, GUINT_TO_POINTER (exec_id));
}

static void
keep_if_watched (const CugCuptiRecord *theirs, guint64 node)
{
  CugTraceRecord record = { .node = (guint32) node, .start = theirs->start, .end = theirs->end };

  if (theirs->kind == CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    {
      record.symbol = G_STRUCT_MEMBER (const char *, theirs, CUG_CUPTI_KERNEL_NAME_OFFSET);
      if (G_STRUCT_MEMBER (guint32, theirs, CUG_CUPTI_KERNEL_CORRELATION_OFFSET) == 0)
        note_body_run (node >> 32);
    }

  if (node >> 32 != watched_id)
    return;

  is_any_lost |= record.end == 0;
  g_array_append_val (delivered, record);
}

/* A record that a flush has taken from other work before its end may be refused, and is passed over. */
static void
read_records (guint8 *buffer, size_t n_filled)
{
  CugCuptiRecord *record = NULL, *previous = NULL;
  int result;

  for (;; previous = record)
    {
      result = cupti.ActivityGetNextRecord (buffer, n_filled, &record);
      if (result == CUG_CUPTI_ERROR_MAX_LIMIT_REACHED || record == previous)
        break;

      for (gsize i = 0; i < G_N_ELEMENTS (layouts) && result == CUG_CUPTI_SUCCESS; i++)
        if (record->kind == layouts[i].kind)
          keep_if_watched (record, G_STRUCT_MEMBER (guint64, record, layouts[i].node_offset));
    }

  is_any_lost |= result != CUG_CUPTI_ERROR_MAX_LIMIT_REACHED;
}

static void
read_buffer (CUcontext context, guint32 stream, guint8 *buffer, size_t size, size_t n_filled)
{
  G_LOCK (delivered);
  if (delivered != NULL && n_filled > 0)
    read_records (buffer, n_filled);
  G_UNLOCK (delivered);

  g_free (buffer);
}

static gboolean
fail_as_taken (GError **error)
{
  return cug_fail (error, NOT_SUPPORTED,
                   "Cannot profile, since another profiler is using CUPTI: stop that first, or "
                   "run the program without Nsight or Compute Sanitizer");
}

static gboolean
check_cupti (int result, GError **error)
{
  if (result == CUG_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return fail_as_taken (error);
  if (result != CUG_CUPTI_SUCCESS)
    return cug_fail (error, NOT_SUPPORTED,
                     "Cannot profile, since CUPTI answers %s: set CUG_CUPTI to the file of a CUPTI "
                     "that suits the driver",
                     cug_cupti_describe_result (result));

  return TRUE;
}

static gboolean
check_cupti_version (GError **error)
{
  int (*get_version) (guint32 * version);
  guint32 version;

  if (!cug_cupti_resolve ("cuptiGetVersion", (gpointer *) &get_version, error) ||
      !check_cupti (get_version (&version), error))
    return FALSE;
  if (version < CUG_CUPTI_OLDEST_VERSION || version > CUG_CUPTI_NEWEST_VERSION)
    return cug_fail (error, NOT_SUPPORTED,
                     "Cannot read the records of CUPTI's version %u: set CUG_CUPTI to the file of "
                     "a CUPTI from CUDA 12.4 to 13",
                     version);

  return TRUE;
}

static gboolean
load_activity_functions (GError **error)
{
  static const struct
  {
    const char *name;
    gpointer slot;
  } functions[] = {
#define LIST(member, ...) { .name = "cupti" #member, .slot = &cupti.member },
    CUG_CUPTI_ACTIVITY_FUNCTIONS (LIST)
  };
  static gboolean is_loaded;

  if (is_loaded)
    return TRUE;
  if (!check_cupti_version (error))
    return FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    if (!cug_cupti_resolve (functions[i].name, functions[i].slot, error))
      return FALSE;

  is_loaded = TRUE;
  return TRUE;
}

/* CUPTI does not tell who is tracing, but it refuses the serial kind of kernel record beside the
 * concurrent kind, which every profiler takes. */
static gboolean
check_nobody_traces (GError **error)
{
  int result = cupti.ActivityEnable (CUG_CUPTI_ACTIVITY_KIND_KERNEL);

  if (result == CUG_CUPTI_ERROR_NOT_COMPATIBLE)
    return fail_as_taken (error);
  if (result == CUG_CUPTI_SUCCESS)
    result = cupti.ActivityDisable (CUG_CUPTI_ACTIVITY_KIND_KERNEL);

  return check_cupti (result, error);
}

static void
disable_records (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (layouts); i++)
    cupti.ActivityDisable (layouts[i].kind);
  cupti.ActivityFlushAll (CUG_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static gboolean
enable_records (GError **error)
{
  int result = cupti.ActivityRegisterTimestampCallback (read_cupti_clock);

  if (result == CUG_CUPTI_SUCCESS)
    result = cupti.ActivityRegisterCallbacks (provide_buffer, read_buffer);
  for (gsize i = 0; i < G_N_ELEMENTS (layouts) && result == CUG_CUPTI_SUCCESS; i++)
    result = cupti.ActivityEnable (layouts[i].kind);
  if (result != CUG_CUPTI_SUCCESS)
    disable_records ();

  return check_cupti (result, error);
}

static gboolean
check_room_for_bodies (GError **error)
{
  gboolean has_room;

  G_LOCK (delivered);
  has_room = n_body_runs <= MOST_BODY_RUNS;
  G_UNLOCK (delivered);

  if (!has_room)
    return cug_fail (error, NOT_SUPPORTED,
                     "CUPTI can time only %u runs of nodes within conditionals in one process, and "
                     "has: profile fewer launches or passes, in a new process",
                     MOST_BODY_RUNS);

  return TRUE;
}

static gboolean
prepare_cupti (gboolean has_conditionals, GError **error)
{
  size_t size = BODY_BUFFER_SIZE, width = sizeof size;
  int result;

  if (!load_activity_functions (error) || (has_conditionals && !check_room_for_bodies (error)))
    return FALSE;

  /* An older CUPTI does not know the attribute, which only conditionals need. */
  result = cupti.ActivitySetAttribute (CUG_CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS,
                                       &width, &size);
  if (has_conditionals && !check_cupti (result, error))
    return FALSE;

  return check_nobody_traces (error);
}

static gboolean
begin_tracing (gboolean has_conditionals, GError **error)
{
  G_LOCK (tracing);
  is_counting_bodies = has_conditionals;
  if (prepare_cupti (has_conditionals, error) && enable_records (error))
    return TRUE;

  G_UNLOCK (tracing);
  return FALSE;
}

/* CUPTI resets the count each time that it is asked. */
static size_t
count_dropped_records (void)
{
  size_t count = 0;

  cupti.ActivityGetNumDroppedRecords (NULL, 0, &count);
  return count;
}

static void
announce_executable (CUgraphExec exec, gboolean exists)
{
  G_LOCK (announced);
  if (announced == NULL)
    announced = g_hash_table_new (NULL, NULL);
  if (exists)
    g_hash_table_add (announced, exec);
  else
    g_hash_table_remove (announced, exec);
  G_UNLOCK (announced);
}

static void
add_executable_id (gpointer exec, gpointer unused, gpointer ids)
{
  guint32 id;

  if (cupti.GetGraphExecId (exec, &id) == CUG_CUPTI_SUCCESS)
    g_hash_table_add (ids, GUINT_TO_POINTER (id));
}

static GHashTable *
list_living_ids (void)
{
  GHashTable *ids = g_hash_table_new (NULL, NULL);

  G_LOCK (announced);
  if (announced != NULL)
    g_hash_table_foreach (announced, add_executable_id, ids);
  G_UNLOCK (announced);
  return ids;
}

static gboolean
watch_executable (CUgraphExec exec, GError **error)
{
  GHashTable *ids;
  guint32 id;

  if (!check_cupti (cupti.GetGraphExecId (exec, &id), error))
    return FALSE;

  ids = is_counting_bodies ? list_living_ids () : NULL;
  count_dropped_records ();
  G_LOCK (delivered);
  watched_id = id;
  living_ids = ids;
  is_any_lost = FALSE;
  is_any_misattributed = FALSE;
  delivered = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));
  G_UNLOCK (delivered);
  return TRUE;
}

static gboolean
collect_records (CUgraphExec exec, GArray *records, GError **error)
{
  gboolean is_whole, is_misattributed;

  if (!check_cupti (cupti.ActivityFlushAll (CUG_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), error))
    return FALSE;

  is_whole = count_dropped_records () == 0;
  G_LOCK (delivered);
  is_whole &= !is_any_lost;
  is_misattributed = is_any_misattributed;
  g_array_append_vals (records, delivered->data, delivered->len);
  g_array_set_size (delivered, 0);
  G_UNLOCK (delivered);

  if (!is_whole)
    return cug_fail (error, NOT_SUPPORTED,
                     "CUPTI has lost records of a launch, for lack of memory: free some on the "
                     "device, or profile a smaller part of the graph");
  if (is_misattributed)
    return cug_fail (error, NOT_SUPPORTED,
                     "CUPTI takes the nodes within conditionals for those of an executable that "
                     "was dropped or changed: profile this one in a new process");

  return !is_counting_bodies || check_room_for_bodies (error);
}

static void
end_tracing (CUgraphExec exec)
{
  disable_records ();
  G_LOCK (delivered);
  g_clear_pointer (&delivered, g_array_unref);
  g_clear_pointer (&living_ids, g_hash_table_unref);
  G_UNLOCK (delivered);
  G_UNLOCK (tracing);
}

static guint64
identify_node (CUgraphNode node, guint first)
{
  guint64 id;

  return cupti.GetGraphNodeId (node, &id) == CUG_CUPTI_SUCCESS ? first + (guint32) id : G_MAXUINT64;
}

const CugTracer cug_cupti_tracer = {
  .announce = announce_executable,
  .begin = begin_tracing,
  .watch = watch_executable,
  .collect = collect_records,
  .end = end_tracing,
  .identify = identify_node,
};
