/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-frame-port.h"

#include "gst-cug-debug.h"

/* A kernel may load its widest vectors from the start of a port. */
#define POINTER_ALIGNMENT 32

struct _GstCugFramePort
{
  CugPort *port;
  CugDevice *device;
  GstCugAllocator *allocator;
  gint64 shape[3];
  gsize row_size;

  /* The memory that the file gave the port. */
  CugBuffer *own_buffer;
  CugStridedView *own_view;
  gboolean is_packed;

  gboolean can_point;
  gboolean is_pointing;

  CugStridedView *staging; /* made when first needed */
};

/* Other elements may be reading the same frame, so a graph that writes its input gets a copy. The
 * library tells that by refusing read-only memory. */
static gboolean
probe_read_only_input (GstCugFramePort *self, GError **error)
{
  g_autoptr (CugBuffer) read_only = cug_buffer_new_from_address_read_only (
      self->device, cug_buffer_get_address (self->own_buffer),
      cug_buffer_get_size (self->own_buffer), NULL, error);

  if (read_only == NULL)
    return FALSE;

  self->can_point = cug_port_set_buffer (self->port, read_only, NULL);
  return cug_port_set_buffer (self->port, self->own_buffer, error);
}

static gboolean
frame_port_is_input (GstCugFramePort *self)
{
  return cug_port_get_direction (self->port) == CUG_PORT_DIRECTION_INPUT;
}

GstCugFramePort *
gst_cug_frame_port_new (CugGraphExec *exec,
                        const GstCugFit *fit,
                        GstCugAllocator *allocator,
                        GError **error)
{
  CugPort *port = cug_graph_exec_get_port (exec, fit->port_name, error);
  GstCugFramePort *self;

  if (port == NULL)
    return NULL;

  self = g_new (GstCugFramePort, 1);
  *self = (GstCugFramePort){
    .port = g_object_ref (port),
    .device = cug_graph_exec_get_device (exec),
    .allocator = gst_object_ref (allocator),
    .shape = { fit->height, fit->width, fit->n_channels },
    .row_size = (gsize) fit->width * fit->n_channels,
    .own_buffer = cug_port_get_buffer (port),
    .own_view = cug_port_get_view (port),
  };
  self->is_packed = cug_strided_view_is_contiguous (self->own_view) &&
                    cug_buffer_get_size (self->own_buffer) == self->row_size * fit->height;
  self->can_point = self->is_packed;

  if (self->can_point && frame_port_is_input (self) && !probe_read_only_input (self, error))
    g_clear_pointer (&self, gst_cug_frame_port_free);
  return self;
}

void
gst_cug_frame_port_free (GstCugFramePort *self)
{
  g_clear_object (&self->staging);
  g_object_unref (self->own_view);
  g_object_unref (self->own_buffer);
  gst_object_unref (self->allocator);
  g_object_unref (self->port);
  g_free (self);
}

static gboolean
has_port_layout (GstCugFramePort *self, GstVideoFrame *frame)
{
  return self->is_packed && gst_cug_frame_get_stride (frame) == (gssize) self->row_size;
}

/* The pinned buffer that the frame lies in, or NULL. */
static CugBuffer *
find_pinned_frame (GstCugFramePort *self, GstVideoFrame *frame, guint64 *offset)
{
  GstMemory *memory = frame->map[0].memory;
  CugBuffer *pinned = memory != NULL ? gst_cug_memory_get_pinned (memory, self->device) : NULL;

  if (pinned != NULL)
    *offset = gst_cug_frame_get_pixels (frame) - gst_cug_pinned_get_data (pinned);
  return pinned;
}

static gboolean
try_to_point_at_frame (GstCugFramePort *self, GstVideoFrame *frame)
{
  g_autoptr (CugBuffer) slice = NULL;
  g_autoptr (GError) error = NULL;
  guint64 offset;
  CugBuffer *pinned = find_pinned_frame (self, frame, &offset);

  if (pinned == NULL || !self->can_point || !has_port_layout (self, frame) ||
      GPOINTER_TO_SIZE (gst_cug_frame_get_pixels (frame)) % POINTER_ALIGNMENT != 0)
    return FALSE;

  slice = cug_buffer_slice (pinned, offset, cug_buffer_get_size (self->own_buffer), &error);
  if (slice != NULL && cug_port_set_buffer (self->port, slice, &error))
    return TRUE;

  GST_DEBUG ("Copying a frame that the port refuses: %s", error->message);
  return FALSE;
}

/* The copy is between @view and the port's own memory, in the port's direction. */
static gboolean
enqueue_view_copy (GstCugFramePort *self, CugStridedView *view, CugStream *stream, GError **error)
{
  if (frame_port_is_input (self))
    return cug_strided_view_copy_to (view, self->own_view, stream, error);
  return cug_strided_view_copy_to (self->own_view, view, stream, error);
}

static gboolean
enqueue_pinned_copy (GstCugFramePort *self,
                     GstVideoFrame *frame,
                     CugBuffer *pinned,
                     guint64 offset,
                     CugStream *stream,
                     GError **error)
{
  const gint64 strides[] = { gst_cug_frame_get_stride (frame), self->shape[2], 1 };
  g_autoptr (CugStridedView) view = cug_strided_view_new_strided (
      pinned, CUG_DATA_TYPE_UINT8, self->shape, 3, strides, 3, offset, error);

  if (view == NULL)
    return FALSE;

  return enqueue_view_copy (self, view, stream, error);
}

/* The packed rows of the staging memory. */
static guint8 *
ensure_staging (GstCugFramePort *self, GError **error)
{
  if (self->staging == NULL)
    {
      g_autoptr (CugBuffer) pinned = gst_cug_allocator_allocate_pinned (
          self->allocator, self->row_size * self->shape[0], error);

      if (pinned == NULL)
        return NULL;

      self->staging = cug_strided_view_new (pinned, CUG_DATA_TYPE_UINT8, self->shape, 3, error);
      if (self->staging == NULL)
        return NULL;
    }

  return gst_cug_pinned_get_data (cug_strided_view_get_buffer (self->staging));
}

static void
copy_rows (
    GstCugFramePort *self, guint8 *to, gssize to_stride, const guint8 *from, gssize from_stride)
{
  for (gint64 row = 0; row < self->shape[0]; row++)
    memcpy (to + row * to_stride, from + row * from_stride, self->row_size);
}

static gboolean
upload_frame (GstCugFramePort *self, GstVideoFrame *frame, CugStream *stream, GError **error)
{
  guint64 offset;
  CugBuffer *pinned = find_pinned_frame (self, frame, &offset);
  guint8 *staged;

  if (pinned != NULL)
    return enqueue_pinned_copy (self, frame, pinned, offset, stream, error);
  if (has_port_layout (self, frame))
    return cug_buffer_write_data (self->own_buffer, gst_cug_frame_get_pixels (frame),
                                  cug_buffer_get_size (self->own_buffer), stream, error);

  staged = ensure_staging (self, error);
  if (staged == NULL)
    return FALSE;

  copy_rows (self, staged, self->row_size, gst_cug_frame_get_pixels (frame),
             gst_cug_frame_get_stride (frame));
  return enqueue_view_copy (self, self->staging, stream, error);
}

static gboolean
download_frame (GstCugFramePort *self, GstVideoFrame *frame, CugStream *stream, GError **error)
{
  guint64 offset;
  CugBuffer *pinned = find_pinned_frame (self, frame, &offset);
  guint8 *staged;

  if (pinned != NULL)
    {
      if (!enqueue_pinned_copy (self, frame, pinned, offset, stream, error))
        return FALSE;
      return cug_stream_synchronize (stream, error);
    }

  if (has_port_layout (self, frame))
    return cug_buffer_read_data (self->own_buffer, gst_cug_frame_get_pixels (frame),
                                 cug_buffer_get_size (self->own_buffer), stream, error);

  staged = ensure_staging (self, error);
  if (staged == NULL)
    return FALSE;
  if (!enqueue_view_copy (self, self->staging, stream, error))
    return FALSE;
  if (!cug_stream_synchronize (stream, error))
    return FALSE;

  copy_rows (self, gst_cug_frame_get_pixels (frame), gst_cug_frame_get_stride (frame), staged,
             self->row_size);
  return TRUE;
}

gboolean
gst_cug_frame_port_attach (GstCugFramePort *self,
                           GstVideoFrame *frame,
                           gboolean may_point,
                           CugStream *stream,
                           GError **error)
{
  if (may_point && try_to_point_at_frame (self, frame))
    {
      self->is_pointing = TRUE;
      return TRUE;
    }

  if (self->is_pointing && !cug_port_set_buffer (self->port, self->own_buffer, error))
    return FALSE;

  self->is_pointing = FALSE;
  return frame_port_is_input (self) ? upload_frame (self, frame, stream, error) : TRUE;
}

gboolean
gst_cug_frame_port_collect (GstCugFramePort *self,
                            GstVideoFrame *frame,
                            CugStream *stream,
                            GError **error)
{
  if (self->is_pointing)
    return cug_stream_synchronize (stream, error);
  return download_frame (self, frame, stream, error);
}
