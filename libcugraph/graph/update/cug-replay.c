/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-replay-private.h"

#include "core/cug-async-private.h"
#include "core/cug-stream-private.h"
#include "graph/capture/cug-allocation-nodes-private.h"
#include "graph/capture/cug-recording-private.h"
#include "graph/passes/cug-pipeline-private.h"
#include "graph/update/cug-detach-private.h"
#include "graph/update/cug-patch-private.h"
#include "graph/update/cug-port-users-private.h"

/* Its first operand is the executable, or an instance that goes into a foreign capture. A launch also
 * has its workspace's block, and that workspace if it is shared. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[3];
  GArray *earlier; /* the uses to wait for, or NULL */
  CugTimeline *timeline;
} Replay;

static inline gboolean
check_same_device (const CugExecutable *self, const CugContext *context, GError **error)
{
  if (G_UNLIKELY (self->lifetime.context->handle != context->handle))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The stream belongs to another device than the executable");

  return TRUE;
}

static gboolean
check_replay (const CugOperation *self, CugContext *context, GError **error)
{
  const CugExecutable *executable = (const CugExecutable *) self->operands[0].lifetime;

  if (G_UNLIKELY (executable->broken))
    return cug_fail (error, DRIVER,
                     "The driver failed in the middle of an update of this executable: instantiate "
                     "the graph again");

  return check_same_device (executable, context, error);
}

static CUgraphExec
get_driver_executable (const CugOperation *self)
{
  return ((const CugExecutable *) self->operands[0].lifetime)->instance->exec;
}

static gboolean
admit_collectives (const GPtrArray *steps, CugTimeline *timeline, GError **error)
{
  for (guint i = 0; i < steps->len; i++)
    {
      const CugOperation *operation = cug_step_get_operation (steps->pdata[i]);

      if (!operation->klass->admit_launch (
              operation, (CugUse){ .timeline = timeline, .stamp = timeline->stamp }, error))
        return cug_step_blame (steps->pdata[i], error);
    }

  return TRUE;
}

static gboolean
enqueue_replay (const CugOperation *operation, const CugSite *site, GError **error)
{
  const Replay *self = (const Replay *) operation;
  const CugPlan *plan = ((const CugExecutable *) operation->operands[0].lifetime)->plan;
  CUresult result;

  if (G_UNLIKELY (plan->collectives != NULL) &&
      !admit_collectives (plan->collectives, self->timeline, error))
    return FALSE;
  if (self->earlier != NULL && !cug_uses_order_stream (self->earlier, site->stream, error))
    return FALSE;

  result = site->driver->GraphLaunch (get_driver_executable (operation), site->stream);
  return cug_context_check (site->context, result, "launch the graph", error);
}

static gboolean
enqueue_upload (const CugOperation *self, const CugSite *site, GError **error)
{
  CUresult result = site->driver->GraphUpload (get_driver_executable (self), site->stream);

  return cug_context_check (site->context, result, "upload the graph", error);
}

static inline gboolean
submit_replay (const CugOperationClass *klass, gpointer operand, CugStream *stream, GError **error)
{
  Replay replay = { .operands = { { .lifetime = operand } } };

  CUG_OPERATION_INIT (&replay, klass);
  return cug_stream_submit (stream, &replay.operation, error);
}

/* The driver orders the launches of one of its executables, and a stream all that it is given. */
static GArray *
list_earlier_uses (CugExecutable *self, const CugTimeline *timeline)
{
  if (self->shares_work_area)
    return self->work_area->last_timeline != timeline
               ? cug_lifetime_list_uses (&self->work_area->lifetime)
               : NULL;

  return self->rebuilt ? cug_lifetime_list_uses (&self->lifetime) : NULL;
}

static gboolean
launch_now (CugExecutable *self, CugStream *stream, GError **error)
{
  static const CugOperationClass replay_class = {
    .name = "launch",
    .check = check_replay,
    .enqueue = enqueue_replay,
  };
  g_autoptr (GArray) earlier = NULL;
  Replay replay;

  if (!cug_executable_follow_workspace (self, error))
    return FALSE;

  earlier = list_earlier_uses (self, stream->timeline);
  if (earlier != NULL)
    cug_uses_fence (earlier);

  replay = (Replay){
    .operands = { { .lifetime = &self->lifetime },
                  { .lifetime = (CugLifetime *) self->work_area->block },
                  { .lifetime = self->shares_work_area ? &self->work_area->lifetime : NULL } },
    .earlier = earlier,
    .timeline = stream->timeline,
  };
  CUG_OPERATION_INIT (&replay, &replay_class);
  if (!cug_stream_submit (stream, &replay.operation, error))
    return FALSE;

  self->work_area->last_timeline = stream->timeline;
  if (self->root->tied && self->launch_count == 0)
    cug_topology_wake_allocations (self->root);
  self->rebuilt = FALSE;
  __atomic_store_n (&self->launch_count, self->launch_count + 1, __ATOMIC_RELAXED);
  return TRUE;
}

static gboolean
enqueue_as_child (const CugOperation *self, const CugSite *site, GError **error)
{
  CUgraphNodeParams parameters = { .type = CU_GRAPH_NODE_TYPE_GRAPH };
  CugDriverCapture capture;
  CUgraphNode node;
  CUresult result = cug_driver_read_capture (site->driver, site->stream, &capture);

  parameters.graph.graph = ((const CugInstance *) self->operands[0].lifetime)->graph;
  if (result == CUDA_SUCCESS)
    result = site->driver->GraphAddNode (&node, capture.graph, capture.frontier, NULL,
                                         capture.frontier_size, &parameters);
  if (result == CUDA_SUCCESS)
    result = site->driver->StreamUpdateCaptureDependencies (site->stream, &node, NULL, 1,
                                                            CU_STREAM_SET_CAPTURE_DEPENDENCIES);

  return cug_context_check (
      site->context, result,
      "add the graph to a foreign capture, which takes none with conditionals", error);
}

static gboolean
launch_into_foreign_capture (CugExecutable *self, CugStream *stream, GError **error)
{
  static const CugOperationClass export_class = {
    .name = "graph",
    .flags = CUG_OPERATION_RECORDABLE,
    .enqueue = enqueue_as_child,
  };
  g_autoptr (CugTopology) snapshot = cug_topology_snapshot (self->root);
  g_autoptr (CugWorkArea) area = cug_work_area_new (snapshot->device);
  g_auto (CugScope) scope = { 0 };
  g_autoptr (CugInstance) instance = NULL;
  g_autoptr (CugPlan) plan = NULL;

  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;

  plan = cug_plan_prepare (snapshot, CUG_INSTANTIATE_FLAGS_NONE, error);
  if (plan == NULL || !cug_work_area_take_in (area, plan, error))
    return FALSE;

  plan->is_for_export = TRUE;
  instance = cug_instance_new (plan, error);
  if (instance == NULL)
    return FALSE;

  cug_lifetime_keep (instance, cug_lifetime_hold (snapshot));
  cug_lifetime_keep (instance, cug_lifetime_hold (area));
  return submit_replay (&export_class, instance, stream, error);
}

static gboolean
launch_into_own_capture (CugExecutable *self,
                         CugCapture *capture,
                         CugTimeline *timeline,
                         GError **error)
{
  g_autoptr (CugTopology) copy = cug_executable_detach (self, error);
  g_autoptr (GMutexLocker) locker = NULL;
  CugStructure child;
  const CugAddition addition = { .operation = &child.operation, .bodies = &copy, .n_bodies = 1 };

  if (copy == NULL)
    return FALSE;

  cug_structure_init (&child, &cug_child_class, NULL, NULL);
  locker = g_mutex_locker_new (&capture->lock);
  return cug_capture_add (capture, timeline, &addition, error) != NULL;
}

/* Finds what would refuse the launch before any port changes. */
static gboolean
check_destination (
    CugExecutable *self, CugStream *stream, guint64 capture, gboolean is_own, GError **error)
{
  if (G_UNLIKELY (capture != 0 && self->root->tied))
    return cug_fail_tied (error, "This graph cannot be embedded in a capture");
  if (G_UNLIKELY (!is_own && CUG_STREAM_GET_CLASS (stream)->only_records))
    return cug_fail_not_capturing (error);

  return check_same_device (self, stream->device->context, error);
}

gboolean
cug_executable_launch (CugExecutable *self,
                       CugStream *stream,
                       CugPortSetting *settings,
                       gsize n_settings,
                       GError **error)
{
  g_autoptr (CugRecorder) recorder = NULL;
  CugTimeline *timeline = stream->timeline;
  guint64 capture = 0;

  if (G_UNLIKELY (cug_timeline_may_be_capturing (timeline)) &&
      !cug_timeline_get_capture (timeline, &capture, &recorder, error))
    return FALSE;
  if (!check_destination (self, stream, capture, recorder != NULL, error))
    return FALSE;
  if (n_settings + self->pending_ports->len > 0 &&
      !cug_executable_set_ports (self, settings, n_settings, TRUE, error))
    return FALSE;

  if (G_LIKELY (capture == 0))
    return launch_now (self, stream, error);

  return recorder != NULL ? launch_into_own_capture (self, (CugCapture *) recorder, timeline, error)
                          : launch_into_foreign_capture (self, stream, error);
}

gboolean
cug_executable_upload (CugExecutable *self, CugStream *stream, GError **error)
{
  static const CugOperationClass upload_class = {
    .name = "graph upload",
    .check = check_replay,
    .enqueue = enqueue_upload,
  };
  g_auto (CugScope) scope = { 0 };

  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;

  if (!cug_executable_set_ports (self, NULL, 0, TRUE, error) ||
      !cug_executable_follow_workspace (self, error))
    return FALSE;

  return submit_replay (&upload_class, self, stream, error);
}
