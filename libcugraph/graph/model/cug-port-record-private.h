/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-allocation-private.h"
#include "memory/cug-number-private.h"
#include "memory/cug-strided-view-private.h"

/* A port's value. */
typedef struct
{
  CugNumber number;
  CugOperand memory; /* held and referenced, with a buffer or a view; zeroed for a number */
} CugPortValue;

/* A named input or output of one topology. A CugPort is a handle onto it.
 *
 * The operands that it stands for have its id. That of a number is its name as a quark, so that a body
 * which is built separately can use it. That of memory is unique, and shared only with its copies. */
typedef struct
{
  char *name;
  guint32 id;
  CugPortDirection direction;
  gboolean is_number;

  /* The layout of a port that was made from a view. The first element is this far into its bytes. */
  CugDataType data_type;
  guint n_dimensions;
  gint64 shape[CUG_MAX_DIMENSIONS];
  gint64 strides[CUG_MAX_DIMENSIONS];
  guint64 first_offset;
  guint64 size;
  guint64 first_address; /* that of its first value, whose alignment other code may rely on */

  /* In a copy, where the value was when it was taken from the definition. */
  guint64 defined_address;
  guint64 defined_serial;

  /* It guards the values against readers. Whoever changes them has the topology to itself too. */
  GMutex lock;
  CugPortValue value;   /* what the nodes have */
  CugPortValue pending; /* what an executable's nodes are yet to be given */
  gboolean is_pending;
  gboolean is_closed;

  GWeakRef handle;
} CugPortRecord;

CugPortRecord *cug_port_record_new (CugContext *context,
                                    const char *name,
                                    CugPortDirection direction,
                                    const GValue *value,
                                    GError **error);

/* The copy has the value that the nodes have, and no handle. */
CugPortRecord *cug_port_record_copy (const CugPortRecord *self);

/* Gives @self the id, the layout and the value of @model, and nothing pending. */
void cug_port_record_assign (CugPortRecord *self, const CugPortRecord *model);

/* Exchanges the value that the nodes have with @value. */
void cug_port_record_exchange (CugPortRecord *self, CugPortValue *value);

CugPortRecord *cug_port_record_ref (CugPortRecord *self);
void cug_port_record_unref (CugPortRecord *self);

#define CUG_PORT_CLOSED_MESSAGE "Its graph or executable was closed or dropped"

/* Drops the values, and then a reference. */
void cug_port_record_close (gpointer record);

/* Checks that @given fits the port, whatever nodes use it. The caller clears @value. */
gboolean cug_port_record_read (const CugPortRecord *self,
                               CugContext *context,
                               const GValue *given,
                               CugPortValue *value,
                               GError **error);

/* The latest value, which the caller clears. */
gboolean cug_port_record_get_latest (CugPortRecord *self, CugPortValue *value, GError **error);

/* Returns a reference on a buffer, or on a view of the port's layout, for just these bytes. */
CugBuffer *cug_port_record_make_buffer (const CugOperand *memory, GError **error);
CugStridedView *
cug_port_record_make_view (const CugPortRecord *self, const CugOperand *memory, GError **error);

/* Puts the port's name before the message, and returns FALSE. */
gboolean cug_port_record_blame (const CugPortRecord *self, GError **error);

#define cug_port_record_fail(self, error, code, ...)                                               \
  (cug_set_error (error, CUG_CUDA_ERROR_##code, __VA_ARGS__), cug_port_record_blame (self, error))

static inline gboolean
cug_port_record_overlaps (const CugPortRecord *self, guint64 address, guint64 size)
{
  return cug_ranges_overlap (self->value.memory.address, self->size, address, size);
}

static inline void
cug_port_value_clear (CugPortValue *self)
{
  cug_operand_clear (&self->memory);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugPortValue, cug_port_value_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugPortRecord, cug_port_record_unref)
