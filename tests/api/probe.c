/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Prints what only the compiler or the running library knows. describe_c.py writes statements.h. */

#include <cugraph-glib.h>

#define SIZE(Type) g_print (#Type " size: %zu\n", sizeof (Type))

#define VALUE(Type, name) g_print (#Type "." #name " value: %d\n", name)

#define FIELD(Type, name, declaration)                                                             \
  g_print (#Type "." #name " field: at %zu, %s\n", offsetof (Type, name), declaration)

/* Every subclass must fill in a method that the base class leaves empty. */
#define METHOD(Class, name, type, declaration)                                                     \
  g_print (#Class "." #name " method: %s, at %zu, %s\n",                                           \
           ((Class *) g_type_class_ref (type))->name == NULL ? "required" : "optional",            \
           offsetof (Class, name), declaration)

static void
print_properties (GType type)
{
  g_autofree GParamSpec **properties = NULL;
  guint count = 0;

  if (G_TYPE_IS_OBJECT (type))
    properties = g_object_class_list_properties (g_type_class_ref (type), &count);

  for (guint i = 0; i < count; i++)
    if (properties[i]->owner_type == type && (properties[i]->flags & G_PARAM_WRITABLE))
      {
        g_autofree char *text =
            g_strdup_value_contents (g_param_spec_get_default_value (properties[i]));

        g_print ("%s.%s default: %s\n", g_type_name (type), properties[i]->name, text);
      }
}

int
main (void)
{
#include "statements.h"
  return 0;
}
