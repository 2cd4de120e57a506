/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-submit-private.h"

static inline gboolean
enqueue_on_device (CugTimeline *self, const CugOperation *operation, CugSite *site, GError **error)
{
  gboolean operands_held = TRUE;
  gboolean enqueued;

  if (!cug_timeline_note_use (self, &self->lifetime))
    return cug_fail (error, CLOSED, CUG_STREAM_CLOSED_MESSAGE);

  CUG_FOR_EACH_OPERAND (operand, operation)
    if (operand->lifetime != NULL && !cug_timeline_note_use (self, operand->lifetime))
      operands_held = FALSE;

  if (operands_held)
    enqueued = operation->klass->enqueue (operation, site, error);
  else
    enqueued = cug_fail_operand_released (error);

  if (G_UNLIKELY (self->exposed))
    cug_timeline_seal (self);

  return enqueued;
}

/* Gives the graph that is being captured a hold on @keeper, through a user object. */
static CUresult
attach_keeper (CugLifetime *keeper, const CugSite *site)
{
  const CugDriver *driver = site->driver;
  CugDriverCapture capture;
  CUuserObject object;
  CUresult result = cug_driver_read_capture (driver, site->stream, &capture);

  if (result != CUDA_SUCCESS)
    return result;

  cug_lifetime_hold (keeper);
  result = driver->UserObjectCreate (&object, keeper, cug_lifetime_unhold, 1,
                                     CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (result != CUDA_SUCCESS)
    {
      cug_lifetime_unhold (keeper);
      return result;
    }

  result = driver->GraphRetainUserObject (capture.graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (result != CUDA_SUCCESS)
    driver->UserObjectRelease (object, 1);

  return result;
}

/* Returns a hold on the lifetime that the foreign graph holds for us, which a broken capture may drop
 * at any time. A user object limits how far the host can run ahead of the device, so there is one for
 * the whole capture, and not one for each operation. */
static CugHold *
hold_foreign_keeper (CugTimeline *self, const CugSite *site, GError **error)
{
  static const CugLifetimeClass keeper_class = { 0 };
  g_autoptr (CugHold) keeper = NULL;
  CUresult result;

  if (self->foreign_capture == site->capture && cug_lifetime_try_hold (self->foreign_keeper))
    return self->foreign_keeper;

  keeper = cug_lifetime_new (&keeper_class, sizeof *keeper, site->context);
  result = attach_keeper (keeper, site);
  if (!cug_context_check (site->context, result, "attach operands to a foreign capture", error))
    return NULL;

  self->foreign_capture = site->capture;
  g_clear_pointer (&self->foreign_keeper, cug_lifetime_unref);
  self->foreign_keeper = cug_lifetime_ref (keeper);
  return g_steal_pointer (&keeper);
}

static gboolean
enqueue_into_foreign_capture (CugTimeline *self,
                              const CugOperation *operation,
                              CugSite *site,
                              CugLifetime *scratch,
                              GError **error)
{
  g_auto (CugScope) scope = { 0 };
  g_autoptr (CugHold) keeper = NULL;
  CugOperation *copy;

  if (!cug_scope_enter (&scope, site->context, error))
    return FALSE;

  keeper = hold_foreign_keeper (self, site, error);
  if (keeper == NULL)
    return FALSE;

  copy = cug_operation_copy (operation, error);
  if (copy == NULL)
    return FALSE;

  cug_lifetime_keep (keeper, cug_keepsake_new (copy, (GDestroyNotify) cug_operation_unref));
  if (scratch != NULL)
    cug_lifetime_keep (keeper, cug_lifetime_hold (scratch));
  if (cug_operation_has_flag (operation, CUG_OPERATION_COLLECTIVE))
    cug_lifetime_keep (keeper, operation->klass->admit_graph (operation));

  return operation->klass->enqueue (operation, site, error);
}

/* A stream keeps one piece of scratch memory. A foreign graph may run beside the stream, and so gets
 * its own. */
static gboolean
needs_new_scratch (CugTimeline *self, const CugOperation *operation, const CugSite *site)
{
  return operation->klass->new_scratch != NULL && site->scratch == 0 &&
         (site->capture != 0 || self->scratch == 0);
}

G_GNUC_NO_INLINE static gboolean
route_operation (CugTimeline *self,
                 const CugOperation *operation,
                 CugSite *site,
                 gboolean only_records,
                 GError **error)
{
  g_autoptr (CugRecorder) recorder = NULL;
  g_autoptr (CugHold) scratch = NULL;
  g_autoptr (GMutexLocker) locker = NULL;

  for (;;)
    {
      locker = g_mutex_locker_new (&self->lock);
      if ((self->recorder != NULL || self->exposed) &&
          !cug_timeline_find_capture (self, &site->capture, &recorder, error))
        return FALSE;
      if (recorder == NULL && only_records)
        return cug_fail_not_capturing (error);
      if (site->capture != 0 && !cug_operation_has_flag (operation, CUG_OPERATION_RECORDABLE))
        return cug_fail (error, CAPTURE, "A %s cannot be captured: end the capture first",
                         operation->klass->name);
      if (recorder == NULL && !needs_new_scratch (self, operation, site))
        break;

      g_clear_pointer (&locker, g_mutex_locker_free);
      if (recorder != NULL)
        return recorder->klass->record (recorder, self, operation, error);

      scratch = operation->klass->new_scratch (operation, &site->scratch, error);
      if (scratch == NULL)
        return FALSE;
    }

  if (site->capture != 0)
    return enqueue_into_foreign_capture (self, operation, site, scratch, error);

  if (scratch != NULL)
    {
      self->scratch = site->scratch;
      cug_lifetime_keep (self, g_steal_pointer (&scratch));
    }

  site->scratch = self->scratch;
  return enqueue_on_device (self, operation, site, error);
}

gboolean
cug_timeline_submit (CugTimeline *self,
                     const CugOperation *operation,
                     gboolean only_records,
                     GError **error)
{
  CugContext *context = self->lifetime.context;
  CugSite site = { .context = context, .driver = context->driver, .stream = self->handle };
  g_auto (CugScope) scope = { 0 };

  if (!cug_scope_enter_quickly (&scope, context, error) ||
      !cug_operation_check (operation, context, error))
    return FALSE;

  /* Most work has only one way to go. */
  if (G_LIKELY (!only_records && operation->klass->new_scratch == NULL))
    {
      g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

      if (G_LIKELY (self->recorder == NULL && !self->exposed))
        return enqueue_on_device (self, operation, &site, error);
    }

  return route_operation (self, operation, &site, only_records, error);
}
