/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-ports-private.h"

#define MOST_NAMES_LISTED 32

struct _CugPorts
{
  GPtrArray *records;
  GHashTable *indices; /* name → its index + 1 */
};

static void
append_port (CugPorts **self, CugPortRecord *port)
{
  if (*self == NULL)
    {
      *self = g_new (CugPorts, 1);
      (*self)->records = g_ptr_array_new_with_free_func (cug_port_record_close);
      (*self)->indices = g_hash_table_new (g_str_hash, g_str_equal);
    }

  g_ptr_array_add ((*self)->records, port);
  g_hash_table_insert ((*self)->indices, port->name, GUINT_TO_POINTER ((*self)->records->len));
}

guint
cug_ports_count (const CugPorts *self)
{
  return self != NULL ? self->records->len : 0;
}

CugPortRecord *
cug_ports_get (const CugPorts *self, guint index)
{
  return self->records->pdata[index];
}

CugPorts *
cug_ports_copy (const CugPorts *self)
{
  CugPorts *copy = NULL;

  for (guint i = 0; i < cug_ports_count (self); i++)
    append_port (&copy, cug_port_record_copy (cug_ports_get (self, i)));

  return copy;
}

void
cug_ports_free (CugPorts *self)
{
  g_hash_table_unref (self->indices);
  g_ptr_array_unref (self->records);
  g_free (self);
}

CugPortRecord *
cug_ports_look_up (const CugPorts *self, const char *name)
{
  guint number = self != NULL ? GPOINTER_TO_UINT (g_hash_table_lookup (self->indices, name)) : 0;

  return number > 0 ? cug_ports_get (self, number - 1) : NULL;
}

gboolean
cug_ports_find (const CugPorts *self, const char *name, guint *index, GError **error)
{
  g_autofree char *valid = NULL;
  g_autoptr (GString) names = NULL;

  *index = (self != NULL ? GPOINTER_TO_UINT (g_hash_table_lookup (self->indices, name)) : 0) - 1;
  if (G_LIKELY (*index != G_MAXUINT))
    return TRUE;

  valid = g_utf8_make_valid (name, -1);
  if (self == NULL)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "There is no port “%s”, nor any other: add it with add_input() or add_output()", valid);

  names = g_string_new (NULL);
  for (guint i = 0; i < MIN (cug_ports_count (self), MOST_NAMES_LISTED); i++)
    g_string_append_printf (names, i > 0 ? ", “%s”" : "“%s”", cug_ports_get (self, i)->name);
  if (cug_ports_count (self) > MOST_NAMES_LISTED)
    g_string_append_printf (names, " and %u more", cug_ports_count (self) - MOST_NAMES_LISTED);

  return cug_fail (error, INVALID_ARGUMENT, "There is no port “%s”: the ports are %s", valid,
                   names->str);
}

CugPortRecord *
cug_ports_add (CugPorts **self,
               CugContext *context,
               const char *name,
               CugPortDirection direction,
               const GValue *value,
               GError **error)
{
  g_autoptr (CugPortRecord) port = NULL;

  if (cug_ports_look_up (*self, name) != NULL)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "The graph has a port “%s” already: inputs and outputs all need different names", name);

  port = cug_port_record_new (context, name, direction, value, error);
  if (port == NULL)
    return NULL;

  for (guint i = 0; i < cug_ports_count (*self); i++)
    if (cug_port_record_overlaps (cug_ports_get (*self, i), port->value.memory.address, port->size))
      return cug_fail_null (
          error, INVALID_ARGUMENT,
          "For port “%s”: Port “%s” names some of these bytes already. Memory that "
          "is changed in place needs only one port",
          name, cug_ports_get (*self, i)->name);

  append_port (self, cug_port_record_ref (port));
  return port;
}

gboolean
cug_ports_check_alike (const CugPorts *self, const CugPorts *other, GError **error)
{
  for (guint i = 0; i < cug_ports_count (self); i++)
    {
      const CugPortRecord *port = cug_ports_get (self, i),
                          *like = cug_ports_look_up (other, port->name);

      if (like == NULL)
        return cug_fail (error, UPDATE_REFUSED,
                         "The graph lacks the executable's port “%s”: instantiate it instead",
                         port->name);
      if (like->direction != port->direction || like->is_number != port->is_number)
        return cug_fail (error, UPDATE_REFUSED,
                         "The graph's port “%s” is of another kind than the executable's: "
                         "instantiate it instead",
                         port->name);
    }

  for (guint i = 0; i < cug_ports_count (other); i++)
    if (cug_ports_look_up (self, cug_ports_get (other, i)->name) == NULL)
      return cug_fail (error, UPDATE_REFUSED,
                       "The executable lacks the graph's port “%s”: instantiate the graph instead",
                       cug_ports_get (other, i)->name);

  return TRUE;
}

void
cug_ports_assign (CugPorts *self, const CugPorts *model)
{
  for (guint i = 0; i < cug_ports_count (self); i++)
    cug_port_record_assign (cug_ports_get (self, i),
                            cug_ports_look_up (model, cug_ports_get (self, i)->name));
}

void
cug_ports_exchange_values (CugPorts *self, GArray *values)
{
  for (guint i = 0; i < values->len; i++)
    if (g_array_index (values, CugPortValue, i).memory.object != NULL)
      cug_port_record_exchange (cug_ports_get (self, i), &g_array_index (values, CugPortValue, i));
}
