/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-number.h"

#include <math.h>

struct _GstCugNumber
{
  GstObject parent_instance;

  /* Under the object's lock. */
  double number;
  gboolean is_set;

  gboolean was_refused; /* at the last frame; of the streaming thread */
};

G_DEFINE_FINAL_TYPE (GstCugNumber, gst_cug_number, GST_TYPE_OBJECT)

enum
{
  PROP_NUMBER = 1,
};

static GParamSpec *number_property;

static void
gst_cug_number_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstCugNumber *self = GST_CUG_NUMBER (object);

  GST_OBJECT_LOCK (self);
  g_value_set_double (value, self->number);
  GST_OBJECT_UNLOCK (self);
}

static void
gst_cug_number_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCugNumber *self = GST_CUG_NUMBER (object);
  gboolean is_changed;

  GST_OBJECT_LOCK (self);
  is_changed = self->number != g_value_get_double (value);
  self->number = g_value_get_double (value);
  self->is_set = TRUE;
  GST_OBJECT_UNLOCK (self);

  if (is_changed)
    g_object_notify_by_pspec (object, pspec);
}

static void
gst_cug_number_class_init (GstCugNumberClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = gst_cug_number_get_property;
  object_class->set_property = gst_cug_number_set_property;

  number_property = g_param_spec_double (
      "number", "Number", "The port's value from the next frame on", -INFINITY, INFINITY, 0,
      G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS |
          GST_PARAM_CONTROLLABLE | GST_PARAM_MUTABLE_PLAYING);
  g_object_class_install_property (object_class, PROP_NUMBER, number_property);
}

static void
gst_cug_number_init (GstCugNumber *self)
{
}

GstCugNumber *
gst_cug_number_new (const char *name, double saved)
{
  GstCugNumber *self = g_object_new (GST_TYPE_CUG_NUMBER, "name", name, NULL);

  self->number = saved;
  return gst_object_ref_sink (self);
}

void
gst_cug_number_show_saved (GstCugNumber *self, double saved)
{
  gboolean is_changed;

  GST_OBJECT_LOCK (self);
  is_changed = !self->is_set && self->number != saved;
  if (is_changed)
    self->number = saved;
  GST_OBJECT_UNLOCK (self);

  if (is_changed)
    g_object_notify_by_pspec (G_OBJECT (self), number_property);
}

/* Goes back from @refused to the value that the port kept. A number that was set since then stays. */
static void
gst_cug_number_revert (GstCugNumber *self, double refused, double kept)
{
  gboolean is_changed;

  GST_OBJECT_LOCK (self);
  is_changed = self->number == refused;
  if (is_changed)
    self->number = kept;
  GST_OBJECT_UNLOCK (self);

  if (is_changed)
    g_object_notify_by_pspec (G_OBJECT (self), number_property);
}

gboolean
gst_cug_number_apply (GstCugNumber *self, CugPort *port, GError **error)
{
  gboolean is_set, was_refused = self->was_refused;
  double number, current = cug_port_get_number (port);

  GST_OBJECT_LOCK (self);
  number = self->number;
  is_set = self->is_set;
  GST_OBJECT_UNLOCK (self);

  self->was_refused = FALSE;
  if (number == current)
    return TRUE;

  if (!is_set)
    {
      gst_cug_number_show_saved (self, current);
      return TRUE;
    }

  if (cug_port_set_value (port, CUG_ARG (number), was_refused ? NULL : error))
    return TRUE;

  self->was_refused = TRUE;
  gst_cug_number_revert (self, number, current);
  return was_refused;
}
