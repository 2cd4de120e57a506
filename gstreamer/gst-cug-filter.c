/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-filter.h"

#include "gst-cug-caps.h"
#include "gst-cug-children.h"
#include "gst-cug-debug.h"
#include "gst-cug-pools.h"

#define DEFAULT_ZERO_COPY FALSE

struct _GstCugFilter
{
  GstBaseTransform parent_instance;

  /* Under the object's lock. The last two are set between start and stop. */
  char *location;
  char *device_name;
  GstCugChildren children;
  GPtrArray *runners;
  GstAllocator *allocator;

  /* Under the state lock. It is set once a start has found it, until the state is NULL. */
  CugDevice *device;

  /* Atomic. */
  gboolean zero_copy;
  gboolean has_failed;
  gboolean has_warned_of_caps;

  /* Of the streaming thread. */
  GstCugRunner *runner;
  GstVideoInfo input_info;
  GstVideoInfo output_info;
};

static void gst_cug_filter_child_proxy_init (GstChildProxyInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (GstCugFilter,
                               gst_cug_filter,
                               GST_TYPE_BASE_TRANSFORM,
                               G_IMPLEMENT_INTERFACE (GST_TYPE_CHILD_PROXY,
                                                      gst_cug_filter_child_proxy_init))

enum
{
  PROP_LOCATION = 1,
  PROP_DEVICE,
  PROP_ZERO_COPY,
};

static GPtrArray *
dup_runners (GstCugFilter *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  return self->runners != NULL ? g_ptr_array_ref (self->runners) : NULL;
}

static GstAllocator *
dup_allocator (GstCugFilter *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  return self->allocator != NULL ? gst_object_ref (self->allocator) : NULL;
}

/* Only the first failure since the start is posted, and it ends the stream. */
static void
post_failure (GstCugFilter *self, GQuark domain, int code, const char *message)
{
  if (g_atomic_int_compare_and_exchange (&self->has_failed, FALSE, TRUE))
    gst_element_message_full (GST_ELEMENT (self), GST_MESSAGE_ERROR, domain, code,
                              g_strdup (message), NULL, __FILE__, GST_FUNCTION, __LINE__);
}

/* Applications expect GStreamer's domains, so an error of the library becomes a resource error. */
static void
post_error (GstCugFilter *self, const GError *error, GstResourceError code)
{
  if (error->domain == GST_STREAM_ERROR || error->domain == GST_RESOURCE_ERROR)
    post_failure (self, error->domain, error->code, error->message);
  else if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND))
    post_failure (self, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, error->message);
  else
    post_failure (self, GST_RESOURCE_ERROR, code, error->message);
}

/* Starting and stopping */

static gboolean
gst_cug_filter_load_file (GstCugFilter *self, GError **error)
{
  g_autoptr (GstAllocator) allocator = NULL;
  g_autofree char *device_name = NULL;
  g_autofree char *location = NULL;
  GPtrArray *runners;
  CugDevice *device;

  g_object_get (self, "location", &location, "device", &device_name, NULL);
  if (location == NULL || location[0] == '\0')
    {
      g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                   "No file was named: set the property location to a .cug file");
      return FALSE;
    }

  device =
      device_name != NULL ? cug_device_lookup (device_name, error) : cug_device_get_default (error);
  if (device == NULL)
    return FALSE;

  self->device = device;
  allocator = gst_cug_allocator_new (device, error);
  if (allocator == NULL)
    return FALSE;

  runners = gst_cug_runners_load (location, device, GST_CUG_ALLOCATOR (allocator), error);
  if (runners == NULL)
    return FALSE;

  GST_OBJECT_LOCK (self);
  self->runners = runners;
  self->allocator = g_steal_pointer (&allocator);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static gboolean
gst_cug_filter_start (GstBaseTransform *transform)
{
  GstCugFilter *self = GST_CUG_FILTER (transform);
  g_autoptr (GError) error = NULL;

  g_atomic_int_set (&self->has_failed, FALSE);
  g_atomic_int_set (&self->has_warned_of_caps, FALSE);
  if (gst_cug_filter_load_file (self, &error))
    return TRUE;

  post_error (self, error, GST_RESOURCE_ERROR_OPEN_READ);
  return FALSE;
}

static gboolean
gst_cug_filter_stop (GstBaseTransform *transform)
{
  GstCugFilter *self = GST_CUG_FILTER (transform);
  g_autoptr (GstAllocator) allocator = NULL;
  g_autoptr (GPtrArray) runners = NULL;

  GST_OBJECT_LOCK (self);
  runners = g_steal_pointer (&self->runners);
  allocator = g_steal_pointer (&self->allocator);
  GST_OBJECT_UNLOCK (self);

  self->runner = NULL;
  return TRUE;
}

/* The library releases dropped memory during later calls, and an application may make none. The
 * neighbours are in READY by now, so they have let go of our pools too. */
static GstStateChangeReturn
gst_cug_filter_change_state (GstElement *element, GstStateChange transition)
{
  GstCugFilter *self = GST_CUG_FILTER (element);
  g_autoptr (GError) error = NULL;

  if (transition == GST_STATE_CHANGE_READY_TO_NULL && self->device != NULL)
    {
      if (!cug_device_collect (self->device, FALSE, &error))
        GST_WARNING_OBJECT (self, "Cannot release the file's memory: %s", error->message);
      self->device = NULL;
    }

  return GST_ELEMENT_CLASS (gst_cug_filter_parent_class)->change_state (element, transition);
}

/* Negotiation */

static GstCaps *
gst_cug_filter_transform_caps (GstBaseTransform *transform,
                               GstPadDirection direction,
                               GstCaps *caps,
                               GstCaps *filter)
{
  g_autoptr (GPtrArray) runners = dup_runners (GST_CUG_FILTER (transform));
  g_autoptr (GstCaps) result = NULL;

  if (runners != NULL)
    result = gst_cug_caps_transform (runners, direction, caps);
  else
    result = gst_pad_get_pad_template_caps (transform->sinkpad);

  if (filter != NULL)
    return gst_caps_intersect_full (filter, result, GST_CAPS_INTERSECT_FIRST);
  return g_steal_pointer (&result);
}

/* Says why frames of @caps cannot pass through the element, or gives NULL if they can. */
static char *
explain_failed_caps (GstCugFilter *self, GstCaps *caps)
{
  g_autoptr (GPtrArray) runners = dup_runners (self);
  char *refusal;

  if (runners == NULL)
    return NULL;

  refusal = gst_cug_caps_explain_refusal (runners, caps);
  if (refusal != NULL)
    return refusal;

  return gst_cug_caps_explain_dead_end (runners, caps, GST_BASE_TRANSFORM_SRC_PAD (self));
}

/* A pad refuses caps that no graph takes before the element gets their event, so only a probe can
 * name the cause. */
static GstPadProbeReturn
check_caps_event (GstPad *pad, GstPadProbeInfo *info, gpointer self)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  g_autoptr (GPtrArray) runners = dup_runners (self);
  g_autofree char *refusal = NULL;
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS || runners == NULL)
    return GST_PAD_PROBE_OK;

  gst_event_parse_caps (event, &caps);
  refusal = gst_cug_caps_explain_refusal (runners, caps);
  if (refusal != NULL)
    post_failure (self, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, refusal);
  return GST_PAD_PROBE_OK;
}

static gboolean
gst_cug_filter_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstCugFilter *self = GST_CUG_FILTER (transform);
  GstBaseTransformClass *parent_class = gst_cug_filter_parent_class;
  g_autoptr (GstEvent) caps_event = NULL;
  g_autofree char *cause = NULL;
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return parent_class->sink_event (transform, event);

  caps_event = gst_event_ref (event);
  if (parent_class->sink_event (transform, event))
    return TRUE;

  gst_event_parse_caps (caps_event, &caps);
  cause = explain_failed_caps (self, caps);
  if (cause != NULL)
    post_failure (self, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, cause);
  return FALSE;
}

/* A source that asks first sends no caps, and posts an error that does not say why. A query may be
 * a mere trial, though, so the cause is only a warning. */
static void
check_caps_query (GstCugFilter *self, GstQuery *query)
{
  g_autoptr (GstCaps) offered = gst_pad_get_pad_template_caps (GST_BASE_TRANSFORM_SINK_PAD (self));
  g_autofree char *refusal = NULL;
  GstCaps *filter, *answer;

  gst_query_parse_caps (query, &filter);
  gst_query_parse_caps_result (query, &answer);
  if (!gst_caps_is_empty (answer))
    return;

  /* Elements ask for kinds of memory and metadata as a matter of course, and do without them. */
  if (filter != NULL)
    gst_caps_take (&offered, gst_caps_intersect (filter, offered));
  if (gst_caps_is_empty (offered))
    return;

  refusal = explain_failed_caps (self, offered);
  if (refusal != NULL && g_atomic_int_compare_and_exchange (&self->has_warned_of_caps, FALSE, TRUE))
    GST_ELEMENT_WARNING (self, STREAM, FORMAT, ("%s", refusal), (NULL));
}

static gboolean
gst_cug_filter_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  if (!GST_BASE_TRANSFORM_CLASS (gst_cug_filter_parent_class)->query (transform, direction, query))
    return FALSE;

  if (direction == GST_PAD_SINK && GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    check_caps_query (GST_CUG_FILTER (transform), query);
  return TRUE;
}

static gboolean
gst_cug_filter_set_caps (GstBaseTransform *transform, GstCaps *input, GstCaps *output)
{
  GstCugFilter *self = GST_CUG_FILTER (transform);
  g_autoptr (GPtrArray) runners = dup_runners (self);

  self->runner = NULL;
  if (runners == NULL)
    return FALSE;
  if (!gst_video_info_from_caps (&self->input_info, input))
    return FALSE;
  if (!gst_video_info_from_caps (&self->output_info, output))
    return FALSE;

  self->runner = gst_cug_caps_find_runner (runners, input, output);
  return self->runner != NULL;
}

static gboolean
gst_cug_filter_transform_size (GstBaseTransform *transform,
                               GstPadDirection direction,
                               GstCaps *caps,
                               gsize size,
                               GstCaps *other_caps,
                               gsize *other_size)
{
  GstVideoInfo info;

  if (!gst_video_info_from_caps (&info, other_caps))
    return FALSE;

  *other_size = info.size;
  return TRUE;
}

static gboolean
gst_cug_filter_propose_allocation (GstBaseTransform *transform, GstQuery *decided, GstQuery *query)
{
  g_autoptr (GstAllocator) allocator = dup_allocator (GST_CUG_FILTER (transform));

  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return allocator != NULL && gst_cug_query_offer_pool (query, allocator);
}

static gboolean
gst_cug_filter_decide_allocation (GstBaseTransform *transform, GstQuery *query)
{
  g_autoptr (GstAllocator) allocator = dup_allocator (GST_CUG_FILTER (transform));

  if (allocator == NULL || !gst_cug_query_offer_pool (query, allocator))
    return FALSE;

  return GST_BASE_TRANSFORM_CLASS (gst_cug_filter_parent_class)
      ->decide_allocation (transform, query);
}

/* Frames */

/* A graph may move or recolour anything, so only metadata that depends on neither is kept. */
static gboolean
gst_cug_filter_transform_meta (GstBaseTransform *transform,
                               GstBuffer *output,
                               GstMeta *meta,
                               GstBuffer *input)
{
  const char *const *tags = gst_meta_api_type_get_tags (meta->info->api);

  return tags == NULL || tags[0] == NULL ||
         (g_str_equal (tags[0], GST_META_TAG_VIDEO_STR) && tags[1] == NULL);
}

static void
apply_numbers (GstCugFilter *self, GstBuffer *input)
{
  GstSegment *segment = &GST_BASE_TRANSFORM (self)->segment;
  GPtrArray *ports = self->runner->number_ports;
  GstClockTime time = GST_CLOCK_TIME_NONE;

  if (segment->format == GST_FORMAT_TIME)
    time = gst_segment_to_stream_time (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (input));

  for (guint i = 0; i < ports->len; i++)
    {
      CugPort *port = ports->pdata[i];
      g_autoptr (GError) error = NULL;
      g_autoptr (GstCugNumber) child = gst_cug_children_ensure (
          &self->children, cug_port_get_name (port), cug_port_get_number (port));

      if (GST_CLOCK_TIME_IS_VALID (time))
        gst_object_sync_values (GST_OBJECT (child), time);
      if (!gst_cug_number_apply (child, port, &error))
        GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
    }
}

static gboolean
filter_frame (GstCugFilter *self, GstBuffer *input, GstBuffer *output, GError **error)
{
  GstVideoFrame from, to;
  gboolean is_done = FALSE;

  if (!gst_cug_frame_map (&from, &self->input_info, input, GST_MAP_READ, error))
    return FALSE;

  if (gst_cug_frame_map (&to, &self->output_info, output, GST_MAP_WRITE, error))
    {
      is_done =
          gst_cug_runner_run (self->runner, &from, &to, g_atomic_int_get (&self->zero_copy), error);
      gst_video_frame_unmap (&to);
    }

  gst_video_frame_unmap (&from);
  return is_done;
}

static GstFlowReturn
gst_cug_filter_transform (GstBaseTransform *transform, GstBuffer *input, GstBuffer *output)
{
  GstCugFilter *self = GST_CUG_FILTER (transform);
  g_autoptr (GError) error = NULL;

  if (g_atomic_int_get (&self->has_failed))
    return GST_FLOW_ERROR;
  if (self->runner == NULL)
    return GST_FLOW_NOT_NEGOTIATED;

  apply_numbers (self, input);
  if (filter_frame (self, input, output, &error))
    return GST_FLOW_OK;

  post_error (self, error, GST_RESOURCE_ERROR_FAILED);
  return GST_FLOW_ERROR;
}

/* Children and properties */

static GObject *
gst_cug_filter_get_child_by_index (GstChildProxy *proxy, guint index)
{
  return (GObject *) gst_cug_children_dup (&GST_CUG_FILTER (proxy)->children, index);
}

static guint
gst_cug_filter_get_children_count (GstChildProxy *proxy)
{
  return gst_cug_children_count (&GST_CUG_FILTER (proxy)->children);
}

static void
gst_cug_filter_child_proxy_init (GstChildProxyInterface *iface)
{
  iface->get_child_by_index = gst_cug_filter_get_child_by_index;
  iface->get_children_count = gst_cug_filter_get_children_count;
}

static gboolean
set_while_stopped (GstCugFilter *self, char **field, const GValue *value, GParamSpec *pspec)
{
  gboolean is_stopped, is_changed;

  GST_OBJECT_LOCK (self);
  is_stopped = self->runners == NULL;
  is_changed = is_stopped && g_strcmp0 (*field, g_value_get_string (value)) != 0;
  if (is_changed)
    {
      g_free (*field);
      *field = g_value_dup_string (value);
    }
  GST_OBJECT_UNLOCK (self);

  if (is_changed)
    g_object_notify_by_pspec (G_OBJECT (self), pspec);
  if (!is_stopped)
    g_warning ("The property %s of cuggraph can change only in the states NULL and READY",
               pspec->name);
  return is_stopped;
}

static void
gst_cug_filter_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCugFilter *self = GST_CUG_FILTER (object);

  switch (id)
    {
    case PROP_LOCATION:
      if (set_while_stopped (self, &self->location, value, pspec))
        gst_cug_children_follow_file (&self->children, g_value_get_string (value));
      break;
    case PROP_DEVICE:
      set_while_stopped (self, &self->device_name, value, pspec);
      break;
    case PROP_ZERO_COPY:
      if (g_atomic_int_exchange (&self->zero_copy, g_value_get_boolean (value)) !=
          g_value_get_boolean (value))
        g_object_notify_by_pspec (object, pspec);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gst_cug_filter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstCugFilter *self = GST_CUG_FILTER (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id)
    {
    case PROP_LOCATION:
      g_value_set_string (value, self->location);
      break;
    case PROP_DEVICE:
      g_value_set_string (value, self->device_name);
      break;
    case PROP_ZERO_COPY:
      g_value_set_boolean (value, g_atomic_int_get (&self->zero_copy));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gst_cug_filter_finalize (GObject *object)
{
  GstCugFilter *self = GST_CUG_FILTER (object);

  gst_cug_children_clear (&self->children);
  g_free (self->location);
  g_free (self->device_name);

  G_OBJECT_CLASS (gst_cug_filter_parent_class)->finalize (object);
}

static void
gst_cug_filter_install_properties (GObjectClass *object_class)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS;

  g_object_class_install_property (
      object_class, PROP_LOCATION,
      g_param_spec_string (
          "location", "Location",
          "The .cug file, whose code will be run. Set its number ports as PORT::number", NULL,
          flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (
      object_class, PROP_DEVICE,
      g_param_spec_string ("device", "Device", "cpu, cuda or cuda:N; if unset, the default device",
                           NULL, flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (
      object_class, PROP_ZERO_COPY,
      g_param_spec_boolean ("zero-copy", "Zero copy",
                            "Let kernels read and write pinned frames where they lie",
                            DEFAULT_ZERO_COPY, flags | GST_PARAM_MUTABLE_PLAYING));
}

static void
gst_cug_filter_class_init (GstCugFilterClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  g_autoptr (GstCaps) caps = gst_caps_from_string (GST_VIDEO_CAPS_MAKE (GST_CUG_FORMATS));

  object_class->set_property = gst_cug_filter_set_property;
  object_class->get_property = gst_cug_filter_get_property;
  object_class->finalize = gst_cug_filter_finalize;
  gst_cug_filter_install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "Saved graph", "Filter/Effect/Video",
                                         "Filters raw video with the graphs of a .cug file",
                                         "The libcugraph project");
  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  element_class->change_state = gst_cug_filter_change_state;

  transform_class->start = gst_cug_filter_start;
  transform_class->stop = gst_cug_filter_stop;
  transform_class->sink_event = gst_cug_filter_sink_event;
  transform_class->query = gst_cug_filter_query;
  transform_class->transform_caps = gst_cug_filter_transform_caps;
  transform_class->set_caps = gst_cug_filter_set_caps;
  transform_class->transform_size = gst_cug_filter_transform_size;
  transform_class->propose_allocation = gst_cug_filter_propose_allocation;
  transform_class->decide_allocation = gst_cug_filter_decide_allocation;
  transform_class->transform_meta = gst_cug_filter_transform_meta;
  transform_class->transform = gst_cug_filter_transform;
}

static void
gst_cug_filter_init (GstCugFilter *self)
{
  self->zero_copy = DEFAULT_ZERO_COPY;
  gst_cug_children_init (&self->children, GST_ELEMENT (self));
  gst_base_transform_set_qos_enabled (GST_BASE_TRANSFORM (self), TRUE);
  gst_pad_add_probe (GST_BASE_TRANSFORM_SINK_PAD (self), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                     check_caps_event, self, NULL);
}
