/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* A kernel or a variable that a first compilation has shown to exist. A second one asks the
 * compiler for its type, by way of include/cug-signature.cuh. */
typedef struct
{
  gboolean is_kernel;
  char *symbol;
  char *name;
  char *address;     /* a C++ expression, exact among overloads; NULL if it cannot be spelt */
  GArray *signature; /* of CugParameter, once it is known; for a variable, just one */
  CugKernelTraits traits;
} CugEntity;

/* A kernel's name as its source would spell it. */
char *cug_demangle_name (const char *symbol);

/* Holds CugEntity. */
GPtrArray *cug_entities_new (void);

/* Leaves out what the compilers and our own headers have made up. */
void cug_entities_add (GPtrArray *self, const char *symbol, gboolean is_kernel);

/* NULL if @symbol is none of them. */
const CugEntity *cug_entities_find (GPtrArray *self, const char *symbol);

/* Names kernel @symbol as the user spelt it in the options. FALSE if it is no kernel. */
gboolean cug_entities_name_instance (GPtrArray *self, const char *symbol, const char *instance);

/* Whether the source still compiles when it asks for the types of these entities. */
typedef gboolean (*CugProbeFunc) (CugEntity *const *entities, guint n_entities, gpointer data);

/* After a probe of all has failed, finds those that spoil it. Each gets an address that works, or
 * none, and then a line in @log that ends with @consequence. */
void cug_entities_repair (GPtrArray *self,
                          GBytes *source,
                          CugProbeFunc probe,
                          gpointer data,
                          GString *log,
                          const char *consequence);

/* Fills in the kernels and variables of @binary, in an order that no compiler has a say in. */
void cug_entities_export (GPtrArray *self, CugBinary *binary);

/* Decodes the words of a `__cug::Signature`, up to the 0 that ends them. */
GArray *cug_parameters_decode (const guint64 *words);
