/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-object-private.h"

#include "core/cug-device.h"

#define ACCESSOR_KEY g_quark_from_static_string ("cug-accessor")

#define SETUP_FAILED 2

typedef struct
{
  GCallback getter;
  GCallback setter;
  gboolean owning;   /* the getter returns a reference or a copy */
  gboolean fallible; /* the setter takes a GError */
  gssize offset;
} Accessor;

#define READ(type)                                                                                 \
  (accessor->getter != NULL ? ((type (*) (GObject *)) accessor->getter) (object)                   \
                            : G_STRUCT_MEMBER (type, object, accessor->offset))

static void
accessor_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const Accessor *accessor = g_param_spec_get_qdata (pspec, ACCESSOR_KEY);

  switch (G_TYPE_FUNDAMENTAL (pspec->value_type))
    {
    case G_TYPE_BOOLEAN:
      g_value_set_boolean (value, READ (gboolean));
      break;
    case G_TYPE_INT:
      g_value_set_int (value, READ (int));
      break;
    case G_TYPE_UINT:
      g_value_set_uint (value, READ (guint));
      break;
    case G_TYPE_INT64:
      g_value_set_int64 (value, READ (gint64));
      break;
    case G_TYPE_UINT64:
      g_value_set_uint64 (value, READ (guint64));
      break;
    case G_TYPE_DOUBLE:
      g_value_set_double (value, READ (double));
      break;
    case G_TYPE_ENUM:
      g_value_set_enum (value, READ (int));
      break;
    case G_TYPE_FLAGS:
      g_value_set_flags (value, READ (guint));
      break;
    case G_TYPE_STRING:
      g_value_set_string (value, READ (const char *));
      break;
    case G_TYPE_BOXED:
      (accessor->owning ? g_value_take_boxed : g_value_set_boxed) (value, READ (gpointer));
      break;
    default:
      (accessor->owning ? g_value_take_object : g_value_set_object) (value, READ (gpointer));
    }
}

#define WRITE(type, new_value)                                                                     \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (accessor->setter == NULL)                                                                  \
      G_STRUCT_MEMBER (type, object, accessor->offset) = (new_value);                              \
    else if (accessor->fallible)                                                                   \
      ((gboolean (*) (GObject *, type, GError **)) accessor->setter) (object, new_value, error);   \
    else                                                                                           \
      ((void (*) (GObject *, type)) accessor->setter) (object, new_value);                         \
  }                                                                                                \
  G_STMT_END

/* A field owns its value, and a setter borrows it. */
static void
accessor_write (const Accessor *accessor, GObject *object, const GValue *value, GError **error)
{
  const gboolean is_field = accessor->setter == NULL;

  switch (G_TYPE_FUNDAMENTAL (G_VALUE_TYPE (value)))
    {
    case G_TYPE_BOOLEAN:
      WRITE (gboolean, g_value_get_boolean (value));
      break;
    case G_TYPE_INT:
      WRITE (int, g_value_get_int (value));
      break;
    case G_TYPE_UINT:
      WRITE (guint, g_value_get_uint (value));
      break;
    case G_TYPE_INT64:
      WRITE (gint64, g_value_get_int64 (value));
      break;
    case G_TYPE_UINT64:
      WRITE (guint64, g_value_get_uint64 (value));
      break;
    case G_TYPE_DOUBLE:
      WRITE (double, g_value_get_double (value));
      break;
    case G_TYPE_ENUM:
      WRITE (int, g_value_get_enum (value));
      break;
    case G_TYPE_FLAGS:
      WRITE (guint, g_value_get_flags (value));
      break;
    case G_TYPE_STRING:
      WRITE (const char *, is_field ? g_value_dup_string (value) : g_value_get_string (value));
      break;
    case G_TYPE_BOXED:
      WRITE (gpointer, is_field ? g_value_dup_boxed (value) : g_value_get_boxed (value));
      break;
    default:
      WRITE (gpointer, is_field ? g_value_dup_object (value) : g_value_get_object (value));
    }
}

static gboolean
is_null_instance (const GValue *value)
{
  return (G_VALUE_HOLDS_OBJECT (value) || G_VALUE_HOLDS_BOXED (value)) &&
         g_value_peek_pointer (value) == NULL;
}

static void
accessor_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  const Accessor *accessor = g_param_spec_get_qdata (pspec, ACCESSOR_KEY);
  g_autoptr (GError) error = NULL;

  if (accessor->fallible && is_null_instance (value))
    (void) cug_fail (&error, INVALID_ARGUMENT, "It takes a %s, not NULL",
                     g_type_name (pspec->value_type));
  else
    accessor_write (accessor, object, value, &error);

  if (error != NULL)
    g_warning ("Cannot set %s:%s: %s", G_OBJECT_TYPE_NAME (object), pspec->name, error->message);
}

static void
install_accessor (GObjectClass *klass, GParamSpec *pspec, Accessor accessor)
{
  g_param_spec_set_qdata_full (pspec, ACCESSOR_KEY, g_memdup2 (&accessor, sizeof accessor), g_free);
  klass->get_property = accessor_get_property;
  klass->set_property = accessor_set_property;
  g_object_class_install_property (klass, 1, pspec); /* The accessor tells them apart. */
}

static GParamSpec *
new_readable_pspec (const char *name, GType type)
{
  const GParamFlags flags = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  switch (G_TYPE_FUNDAMENTAL (type))
    {
    case G_TYPE_BOOLEAN:
      return g_param_spec_boolean (name, NULL, NULL, FALSE, flags);
    case G_TYPE_INT:
      return g_param_spec_int (name, NULL, NULL, G_MININT, G_MAXINT, 0, flags);
    case G_TYPE_UINT:
      return g_param_spec_uint (name, NULL, NULL, 0, G_MAXUINT, 0, flags);
    case G_TYPE_INT64:
      return g_param_spec_int64 (name, NULL, NULL, G_MININT64, G_MAXINT64, 0, flags);
    case G_TYPE_UINT64:
      return g_param_spec_uint64 (name, NULL, NULL, 0, G_MAXUINT64, 0, flags);
    case G_TYPE_DOUBLE:
      return g_param_spec_double (name, NULL, NULL, -G_MAXDOUBLE, G_MAXDOUBLE, 0, flags);
    case G_TYPE_ENUM:
      return g_param_spec_enum (name, NULL, NULL, type, 0, flags);
    case G_TYPE_FLAGS:
      return g_param_spec_flags (name, NULL, NULL, type, 0, flags);
    case G_TYPE_STRING:
      return g_param_spec_string (name, NULL, NULL, NULL, flags);
    case G_TYPE_BOXED:
      return g_param_spec_boxed (name, NULL, NULL, type, flags);
    default:
      return g_param_spec_object (name, NULL, NULL, type, flags);
    }
}

void
cug_class_add_getter (gpointer klass, const char *name, GType type, GCallback getter)
{
  install_accessor (klass, new_readable_pspec (name, type), (Accessor){ .getter = getter });
}

void
cug_class_add_owning_getter (gpointer klass, const char *name, GType type, GCallback getter)
{
  install_accessor (klass, new_readable_pspec (name, type),
                    (Accessor){ .getter = getter, .owning = TRUE });
}

void
cug_class_add_accessors (gpointer klass, GParamSpec *pspec, GCallback getter, GCallback setter)
{
  install_accessor (klass, pspec, (Accessor){ .getter = getter, .setter = setter });
}

void
cug_class_add_fallible_accessors (gpointer klass,
                                  GParamSpec *pspec,
                                  GCallback getter,
                                  GCallback setter)
{
  install_accessor (klass, pspec,
                    (Accessor){ .getter = getter, .setter = setter, .fallible = TRUE });
}

void
cug_class_add_owning_fallible_accessors (gpointer klass,
                                         GParamSpec *pspec,
                                         GCallback getter,
                                         GCallback setter)
{
  install_accessor (
      klass, pspec,
      (Accessor){ .getter = getter, .setter = setter, .owning = TRUE, .fallible = TRUE });
}

void
cug_class_add_field (gpointer klass, GParamSpec *pspec, gssize offset)
{
  install_accessor (klass, pspec, (Accessor){ .offset = offset });
}

void
cug_class_add_device (gpointer klass, gssize offset)
{
  cug_class_add_field (
      klass, g_param_spec_object ("device", NULL, NULL, CUG_TYPE_DEVICE, CUG_FIELD_FLAGS), offset);
}

gboolean
cug_setup_run (CugSetup *self, CugSetupFunc func, gpointer object, GError **error)
{
  if (g_once_init_enter (&self->state))
    {
      gboolean succeeded = func (object, &self->error);

      g_once_init_leave (&self->state, succeeded ? CUG_SETUP_SUCCEEDED : SETUP_FAILED);
    }

  if (self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));

  return self->error == NULL;
}

void
cug_setup_clear (CugSetup *self)
{
  g_clear_error (&self->error);
}

const char *
cug_enum_get_nick (GType type, int value)
{
  g_autoptr (GEnumClass) klass = g_type_class_ref (type);
  const GEnumValue *found = g_enum_get_value (klass, value);

  return found != NULL ? found->value_nick : NULL;
}

const char *
cug_type_get_short_name (GType type)
{
  const char *name = g_type_name (type);

  return g_str_has_prefix (name, "Cug") ? name + strlen ("Cug") : name;
}

gboolean
cug_enum_check (GType type, int value, GError **error)
{
  if (cug_enum_get_nick (type, value) == NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "%d is not a value of %s: use one of its named members", value,
                     cug_type_get_short_name (type));

  return TRUE;
}

gboolean
cug_object_has_listeners (gpointer object)
{
  static guint notify;

  if (G_UNLIKELY (g_atomic_int_get (&notify) == 0))
    g_atomic_int_set (&notify, g_signal_lookup ("notify", G_TYPE_OBJECT));

  return g_signal_handler_find (object, G_SIGNAL_MATCH_ID, g_atomic_int_get (&notify), 0, NULL,
                                NULL, NULL) != 0;
}
