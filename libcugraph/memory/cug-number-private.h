/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"

/* A number as the caller gave it, before it is converted to the type that the device needs. */
typedef struct
{
  enum
  {
    CUG_NUMBER_SIGNED,
    CUG_NUMBER_UNSIGNED,
    CUG_NUMBER_REAL
  } form;
  union
  {
    gint64 as_signed;
    guint64 as_unsigned;
    double as_real;
  };

  /* The type that the caller chose, or NONE for `int` and `double`, which bindings guess. */
  CugDataType own_type;
} CugNumber;

/* A complex number is aligned as its parts are. */
guint cug_data_type_get_alignment (CugDataType type);

/* FALSE if @value holds no number. */
gboolean cug_number_init (CugNumber *self, const GValue *value);

/* Writes the number as @type. Integers must come out exact; reals are rounded, but not to infinity. */
gboolean
cug_number_store (const CugNumber *self, CugDataType type, gpointer destination, GError **error);

/* Initialises @value with the number at @data, as a boolean, a double or a 64-bit integer. @type is
 * not a complex one. */
void cug_number_load (CugDataType type, gconstpointer data, GValue *value);

/* Initialises @value with @self, as a boolean, a double or a 64-bit integer. */
void cug_number_to_value (const CugNumber *self, GValue *value);

/* Appends the value at @data, for people. */
void cug_number_print (CugDataType type, gconstpointer data, GString *text);

/* The bytes that @value holds, or NULL. */
GBytes *cug_value_get_bytes (const GValue *value);
