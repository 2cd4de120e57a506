/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_LEDGER (cug_ledger_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugLedger, cug_ledger, CUG, LEDGER, GObject)

CUG_AVAILABLE_IN_1_1
CugLedger *cug_ledger_new (CugGraphBuilder *builder, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_1
int cug_ledger_mark (CugLedger *self, GError **error);
CUG_AVAILABLE_IN_1_1
int cug_ledger_add_operator (CugLedger *self,
                             const char *label,
                             CugOperatorFlags flags,
                             const guint64 *reads,
                             gsize n_reads,
                             const guint64 *writes,
                             gsize n_writes,
                             GError **error);
CUG_AVAILABLE_IN_1_1
int cug_ledger_add_block (CugLedger *self,
                          guint64 address,
                          guint64 size,
                          int born,
                          int died,
                          CugBlockFlags flags,
                          GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_ledger_declare (CugLedger *self, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_ledger_relocate (CugLedger *self, CugWorkspace *workspace, GError **error);
CUG_AVAILABLE_IN_1_1
CugBlockFate cug_ledger_get_fate (CugLedger *self, int block);
CUG_AVAILABLE_IN_1_1
CugBuffer *cug_ledger_get_port_memory (CugLedger *self, int block);
CUG_AVAILABLE_IN_1_1
char *cug_ledger_explain (CugLedger *self);
CUG_AVAILABLE_IN_1_1
void cug_ledger_close (CugLedger *self);

G_END_DECLS
