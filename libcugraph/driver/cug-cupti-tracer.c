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

/* It is held from begin to end, since a flush spoils the records of work that is still running. */
G_LOCK_DEFINE_STATIC (tracing);

G_LOCK_DEFINE_STATIC (delivered);
static GArray *delivered; /* NULL unless an executable is watched */
static guint32 watched_id;

/* This is CUPTI's own clock. PyTorch's profiler leaves another behind, which counts cycles. */
static guint64
read_clock (void)
{
  struct timespec now;

  clock_gettime (CLOCK_REALTIME, &now);
  return (guint64) now.tv_sec * 1000000000 + now.tv_nsec;
}

static void
provide_buffer (guint8 **buffer, size_t *size, size_t *most_records)
{
  *buffer = g_malloc0 (BUFFER_SIZE);
  *size = BUFFER_SIZE;
  *most_records = 0;
}

static void
keep_if_watched (const CugCuptiRecord *theirs, guint64 node)
{
  CugTraceRecord record = { .node = (guint32) node, .start = theirs->start, .end = theirs->end };

  if (node >> 32 != watched_id)
    return;

  if (theirs->kind == CUG_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    record.symbol = G_STRUCT_MEMBER (const char *, theirs, CUG_CUPTI_KERNEL_NAME_OFFSET);
  g_array_append_val (delivered, record);
}

static void
read_buffer (CUcontext context, guint32 stream, guint8 *buffer, size_t size, size_t n_filled)
{
  CugCuptiRecord *record = NULL;

  G_LOCK (delivered);
  while (delivered != NULL &&
         cupti.ActivityGetNextRecord (buffer, n_filled, &record) == CUG_CUPTI_SUCCESS)
    for (gsize i = 0; i < G_N_ELEMENTS (layouts); i++)
      if (record->kind == layouts[i].kind)
        keep_if_watched (record, G_STRUCT_MEMBER (guint64, record, layouts[i].node_offset));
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
  static gboolean is_loaded;

#define RESOLVE(name, ...) &&cug_cupti_resolve ("cupti" #name, (gpointer *) &cupti.name, error)
  if (!is_loaded)
    is_loaded = check_cupti_version (error) CUG_CUPTI_ACTIVITY_FUNCTIONS (RESOLVE);

  return is_loaded;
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
  int result = cupti.ActivityRegisterTimestampCallback (read_clock);

  if (result == CUG_CUPTI_SUCCESS)
    result = cupti.ActivityRegisterCallbacks (provide_buffer, read_buffer);
  for (gsize i = 0; i < G_N_ELEMENTS (layouts) && result == CUG_CUPTI_SUCCESS; i++)
    result = cupti.ActivityEnable (layouts[i].kind);
  if (result != CUG_CUPTI_SUCCESS)
    disable_records ();

  return check_cupti (result, error);
}

static gboolean
begin_tracing (GError **error)
{
  G_LOCK (tracing);
  if (load_activity_functions (error) && check_nobody_traces (error) && enable_records (error))
    return TRUE;

  G_UNLOCK (tracing);
  return FALSE;
}

/* Asking also resets the count. */
static size_t
count_dropped_records (void)
{
  size_t count = 0;

  cupti.ActivityGetNumDroppedRecords (NULL, 0, &count);
  return count;
}

static gboolean
watch_executable (CUgraphExec exec, GError **error)
{
  guint32 id;

  if (!check_cupti (cupti.GetGraphExecId (exec, &id), error))
    return FALSE;

  count_dropped_records ();
  G_LOCK (delivered);
  watched_id = id;
  delivered = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));
  G_UNLOCK (delivered);
  return TRUE;
}

static gboolean
collect_records (CUgraphExec exec, GArray *records, GError **error)
{
  gboolean is_whole;

  if (!check_cupti (cupti.ActivityFlushAll (CUG_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), error))
    return FALSE;

  is_whole = count_dropped_records () == 0;
  G_LOCK (delivered);
  for (guint i = 0; i < delivered->len; i++)
    is_whole &= g_array_index (delivered, CugTraceRecord, i).end != 0;
  g_array_append_vals (records, delivered->data, delivered->len);
  g_array_set_size (delivered, 0);
  G_UNLOCK (delivered);

  if (!is_whole)
    return cug_fail (error, NOT_SUPPORTED,
                     "CUPTI has lost records of a launch, which had too many for its buffers: "
                     "profile with fewer passes of the graph's loops");

  return TRUE;
}

static void
end_tracing (CUgraphExec exec)
{
  disable_records ();
  G_LOCK (delivered);
  g_clear_pointer (&delivered, g_array_unref);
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
  .begin = begin_tracing,
  .watch = watch_executable,
  .collect = collect_records,
  .end = end_tracing,
  .identify = identify_node,
};
