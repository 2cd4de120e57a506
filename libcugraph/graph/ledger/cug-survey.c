/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The arguments of another library's kernel are plain bytes, and the padding of its structs holds
 * whatever lay on the stack. So a word that points into a lot can be three things:
 *
 * - An address that the kernel uses, which must move with the lot.
 * - A stale address. Moving it does no harm, but declaring it costs order and memory.
 * - A number that lies over the low bytes of a stale address. Moving it corrupts the number.
 *
 * A word that may be the third kind tethers its lot, which is always safe. */

#include "graph/ledger/cug-survey-private.h"

#include "graph/ledger/cug-live-lots-private.h"
#include "graph/model/cug-structure-private.h"
#include "kernel/cug-launch-private.h"
#include "memory/cug-temporary-private.h"

#define MEBIBYTE (1 << 20)
#define FLOAT_ONE 0x3f800000

/* Libraries align the parts of their memory to at least this, and few numbers are a multiple of it. */
#define PART_ALIGNMENT 16

/* A lot that the operator in hand was given, or has shown that it uses. */
typedef struct
{
  CugLot *lot;
  CugAccess access;
  gboolean is_reached;
} Claim;

typedef struct
{
  CugAccounts *accounts;
  CugLiveLots *live;

  CugOperatorRecord *record; /* NULL between operators */
  GArray *claims;
  GArray *strays; /* its words that point into no lot of its own */

  CugVertexAccount *vertex;
  GArray *words; /* those that may be addresses */
} Survey;

static const CugMention *
get_mentions (const Survey *self, const CugOperatorRecord *record)
{
  return (CugMention *) self->accounts->mentions->data + record->first_mention;
}

static Claim *
find_claim (const Survey *self, const CugLot *lot)
{
  for (guint i = 0; i < self->claims->len; i++)
    if (g_array_index (self->claims, Claim, i).lot == lot)
      return &g_array_index (self->claims, Claim, i);

  return NULL;
}

static Claim *
add_claim (Survey *self, CugLot *lot, CugAccess access)
{
  Claim *claim = find_claim (self, lot);

  if (claim == NULL)
    {
      g_array_append_vals (self->claims, &(Claim){ .lot = lot }, 1);
      claim = &g_array_index (self->claims, Claim, self->claims->len - 1);
    }

  claim->access |= access;
  return claim;
}

static gboolean
has_operator_flag (const Survey *self, CugOperatorFlags flag)
{
  return self->record != NULL && (self->record->flags & flag) != 0;
}

static gboolean
is_array (const CugLot *lot)
{
  return lot->is_named || !(lot->flags & (CUG_BLOCK_FLAGS_HIDDEN | CUG_BLOCK_FLAGS_SCRATCH));
}

static gboolean
is_born_in_operator (const Survey *self, const CugLot *lot)
{
  return self->record != NULL && lot->born >= (int) self->record->first;
}

/* Whether the operator has it to itself, and so may well have divided it into parts. */
static gboolean
is_working_memory (const Survey *self, const CugLot *lot)
{
  return !is_array (lot) || (is_born_in_operator (self, lot) && lot->died >= 0 &&
                             lot->died <= (int) self->record->end);
}

static gboolean
is_scratch (const Survey *self, const CugLot *lot)
{
  return has_operator_flag (self, CUG_OPERATOR_FLAGS_SCRATCH) && !is_array (lot) &&
         (lot->flags & CUG_BLOCK_FLAGS_SCRATCH);
}

static void
add_use (Survey *self, CugLot *lot, CugRoute route, CugAccess access, guint operand)
{
  CugLot *leader = cug_lot_get_leader (lot);
  CugLotUse use = {
    .lot = lot,
    .route = route,
    .access = access,
    .operand = operand,
    .is_scratch = is_scratch (self, lot),
  };

  leader->traits |= use.is_scratch ? CUG_ALLOCATION_BLANK : 0;
  leader->is_used = TRUE;
  leader->is_written |= (access & CUG_ACCESS_WRITE) != 0;
  g_array_append_val (self->accounts->uses, use);
  self->vertex->n_uses++;
}

static gboolean
has_use (const Survey *self, const CugLot *lot)
{
  CUG_FOR_EACH_LOT_USE (use, self->accounts, self->vertex)
    if (use->lot == lot)
      return TRUE;

  return FALSE;
}

static gboolean
is_mentioned (const Survey *self, guint64 word)
{
  for (guint i = 0; self->record != NULL && i < self->record->n_mentions; i++)
    if (get_mentions (self, self->record)[i].address == word)
      return TRUE;

  return FALSE;
}

/* Whether the library can be seen to have had this very address. */
static gboolean
is_exact (const Survey *self, const CugLot *lot, guint64 word)
{
  return word == lot->start || is_mentioned (self, word);
}

static gboolean
has_commonest_number_below (guint64 word)
{
  gint32 low = (gint32) word;

  return (low > -MEBIBYTE && low < MEBIBYTE) || low == FLOAT_ONE;
}

/* Small integers, powers of two and round floats are most of what kernels are given. */
static gboolean
has_common_number_below (guint64 word)
{
  return has_commonest_number_below (word) || word % MEBIBYTE == 0;
}

/* An array of the operator's explains one word with its address, and no more. */
static gboolean
has_unexplained_word (const Survey *self, const CugLot *lot, guint64 word)
{
  guint count = 0, explained = is_mentioned (self, word) || is_born_in_operator (self, lot);

  for (guint i = 0; i < self->words->len; i++)
    count += g_array_index (self->words, guint64, i) == word;

  return count > explained;
}

/* A move changes no address in its lowest byte, so a number there is safe. */
static gboolean
differ_only_in_lowest_byte (guint64 word, guint64 other)
{
  return word / CUG_TEMPORARY_ALIGNMENT == other / CUG_TEMPORARY_ALIGNMENT;
}

static gboolean
has_other_exact_word (const Survey *self, const CugLot *lot, guint64 word)
{
  gboolean found = FALSE;

  for (guint i = 0; i < self->words->len; i++)
    {
      guint64 other = g_array_index (self->words, guint64, i);

      if (other < lot->start || other >= lot->end || !is_exact (self, lot, other))
        continue;
      if (differ_only_in_lowest_byte (word, other))
        return FALSE;
      found = TRUE;
    }

  return found;
}

/* A zero over a stale address is also the start of whatever lies at that multiple of 4 GiB. Of an
 * operator's several kernels, any may have the number and not the array. */
static gboolean
is_exact_word_doubtful (const Survey *self, const CugLot *lot, guint64 word)
{
  gboolean is_only_vertex = self->record == NULL || self->record->end == self->record->first + 1;

  return has_commonest_number_below (word) &&
         (!is_only_vertex || has_unexplained_word (self, lot, word));
}

static gboolean
is_doubtful (const Survey *self, const CugLot *lot, guint64 word)
{
  if (is_exact (self, lot, word))
    return is_exact_word_doubtful (self, lot, word);
  if (has_common_number_below (word) || lot->start % CUG_TEMPORARY_ALIGNMENT != 0)
    return TRUE;
  if (word % PART_ALIGNMENT != 0 && !differ_only_in_lowest_byte (word, lot->start))
    return TRUE;

  return !is_working_memory (self, lot) && has_other_exact_word (self, lot, word);
}

/* A file also moves the lots that stay in place here. Keeping their low bits costs little, so less doubt
 * is enough. */
static gboolean
may_be_number_in_file (const Survey *self, const CugLot *lot, guint64 word)
{
  if (has_commonest_number_below (word))
    return TRUE;
  if (is_exact (self, lot, word))
    return FALSE;

  return !is_array (lot) || !differ_only_in_lowest_byte (word, lot->start);
}

/* Whether the operator uses only such lots as it was given or has allocated. */
static gboolean
uses_no_other_of_kind (const Survey *self, const CugLot *lot)
{
  if (is_array (lot))
    return has_operator_flag (self, CUG_OPERATOR_FLAGS_EXHAUSTIVE);

  return has_operator_flag (self, CUG_OPERATOR_FLAGS_SELF_CONTAINED) &&
         !has_operator_flag (self, CUG_OPERATOR_FLAGS_OPAQUE);
}

/* Returns NULL if the operator can be shown not to use the lot. */
static Claim *
claim_for_word (Survey *self, CugLot *lot)
{
  Claim *claim = find_claim (self, lot);

  if (claim != NULL)
    return claim;
  if (uses_no_other_of_kind (self, lot) && !is_born_in_operator (self, lot))
    return NULL;

  return add_claim (self, lot, CUG_ACCESS_READ_WRITE);
}

/* The start of one lot may be the end of another. */
static void
tether_if_start_may_be_end (Survey *self, CugLot *lot)
{
  CugLot *below = has_unexplained_word (self, lot, lot->start)
                      ? cug_live_lots_find (self->live, lot->start - 1)
                      : NULL;

  if (below != NULL && has_use (self, below))
    {
      cug_lot_tether (below, CUG_TETHER_DOUBTFUL);
      cug_lot_tether (lot, CUG_TETHER_DOUBTFUL);
    }
}

static void
survey_word (Survey *self, guint64 word)
{
  CugLot *lot = cug_live_lots_find (self->live, word);
  Claim *claim = lot != NULL ? claim_for_word (self, lot) : NULL;
  gboolean is_in_doubt;

  if (claim == NULL)
    {
      g_array_append_val (self->strays, word);
      return;
    }

  claim->is_reached = TRUE;
  if (!has_use (self, lot))
    add_use (self, lot, CUG_ROUTE_WORD, claim->access, 0);

  is_in_doubt = is_doubtful (self, lot, word);
  if (is_in_doubt || may_be_number_in_file (self, lot, word))
    cug_lot_get_leader (lot)->traits |= CUG_ALLOCATION_KEEPS_LOW_BITS;
  if (!is_in_doubt)
    return;

  if (is_scratch (self, lot))
    self->record->needs_own_scratch = TRUE;
  else
    cug_lot_tether (lot, CUG_TETHER_DOUBTFUL);
}

static gboolean
collect_word (guint64 word, gpointer words)
{
  if (cug_word_may_be_address (word))
    g_array_append_val (words, word);
  return FALSE;
}

static void
survey_words (Survey *self, const CugOperation *operation)
{
  cug_operation_find_word (operation, collect_word, g_array_set_size (self->words, 0));
  for (guint i = 0; i < self->words->len; i++)
    survey_word (self, g_array_index (self->words, guint64, i));

  if (self->record != NULL && !has_operator_flag (self, CUG_OPERATOR_FLAGS_EXHAUSTIVE))
    for (guint i = 0; i < self->claims->len; i++)
      tether_if_start_may_be_end (self, g_array_index (self->claims, Claim, i).lot);
}

/* Whether the kernel has an array that is in no lot, as one in pinned memory is. */
static gboolean
has_array_without_lot (const Survey *self)
{
  CugContext *context = self->accounts->topology->lifetime.context;

  for (guint i = 0; i < self->words->len; i++)
    {
      guint64 word = g_array_index (self->words, guint64, i);

      if (is_mentioned (self, word) && cug_live_lots_find (self->live, word) == NULL &&
          cug_address_is_known_to_driver (context, word))
        return TRUE;
    }

  return FALSE;
}

static void
survey_operands (Survey *self, const CugVertex *vertex)
{
  for (guint i = 0; i < vertex->operation->n_operands; i++)
    {
      const CugOperand *operand = &vertex->operation->operands[i];
      CugLot *lot;

      if (!cug_operand_is_memory (operand) || operand->tag == CUG_OPERAND_SUSPECTED)
        continue;

      lot = cug_live_lots_find (self->live, operand->address);
      if (lot == NULL)
        continue;

      add_use (self, lot, CUG_ROUTE_OPERAND, operand->access, i);
      add_claim (self, lot, operand->access)->is_reached = TRUE;
      cug_lot_get_leader (lot)->is_held |= !vertex->is_imported;
      if (operand->address + operand->size > lot->end)
        cug_lot_tether (lot, CUG_TETHER_INDIRECT);
    }
}

/* One kernel of an operator may write a table of addresses that the next one follows. */
static void
imply_earlier_uses (Survey *self)
{
  for (guint i = 0; i < self->claims->len; i++)
    {
      const Claim *claim = &g_array_index (self->claims, Claim, i);

      if (claim->is_reached && !has_use (self, claim->lot))
        add_use (self, claim->lot, CUG_ROUTE_IMPLIED, claim->access, 0);
    }
}

/* Whether its operands are all the memory that it can reach. */
static gboolean
is_transparent (const CugOperation *operation)
{
  const char *reason;

  if (cug_operation_has_flag (operation, CUG_OPERATION_TRANSPARENT))
    return TRUE;

  return cug_operation_has_flag (operation, CUG_OPERATION_REORDERABLE) &&
         cug_operation_get_indirection (operation, &reason) == CUG_INDIRECTION_NONE;
}

static void
survey_vertex (Survey *self, const CugVertex *vertex)
{
  const CugOperation *operation = vertex->operation;
  gboolean is_kernel = cug_operation_as_launch (operation) != NULL;

  self->vertex = cug_accounts_get_vertex (self->accounts, vertex->index);
  self->vertex->first_use = self->accounts->uses->len;
  if (self->record == NULL)
    g_array_set_size (self->claims, 0);

  survey_operands (self, vertex);
  if (is_kernel)
    survey_words (self, operation);

  if (is_kernel && vertex->is_imported)
    self->vertex->is_declared = self->record != NULL &&
                                !has_operator_flag (self, CUG_OPERATOR_FLAGS_OPAQUE) &&
                                !has_array_without_lot (self);
  else
    self->vertex->is_declared = vertex->n_bodies == 0 && is_transparent (operation);

  if (!self->vertex->is_declared)
    cug_live_lots_tether (self->live, is_kernel ? CUG_TETHER_UNDECLARED : CUG_TETHER_OPAQUE);
  else if (is_kernel && vertex->is_imported)
    imply_earlier_uses (self);
}

/* A kernel may be given an address before its array, to which it adds an offset. The start of some
 * lot is rather a stale address. */
static gboolean
has_stray_before (const Survey *self, const CugLot *lot)
{
  for (guint i = 0; i < self->strays->len; i++)
    {
      guint64 stray = g_array_index (self->strays, guint64, i);

      if (lot->start - stray <= lot->end - lot->start &&
          !cug_live_lots_ever_start_at (self->live, stray))
        return TRUE;
    }

  return FALSE;
}

/* Such a copy may be of a table of addresses, for the operator's kernels. */
static gboolean
uploads_for_kernels (const Survey *self)
{
  gboolean uploads = FALSE;

  for (guint i = self->record->first; i < self->record->end; i++)
    {
      const CugOperation *operation = cug_topology_get (self->accounts->topology, i)->operation;

      if (cug_operation_as_launch (operation) != NULL && uploads)
        return TRUE;

      CUG_FOR_EACH_OPERAND (operand, operation)
        uploads |= operand->access == CUG_ACCESS_READ && cug_operand_is_memory (operand) &&
                   cug_allocation_is_host_accessible (cug_operand_get_allocation (operand));
    }

  return FALSE;
}

/* An operator often takes an array only for its shape, but only a library that is known can say so. */
static gboolean
may_use_unreached (const Survey *self)
{
  for (guint i = 0; i < self->claims->len; i++)
    {
      const Claim *claim = &g_array_index (self->claims, Claim, i);

      if (!claim->is_reached && (!has_operator_flag (self, CUG_OPERATOR_FLAGS_EXHAUSTIVE) ||
                                 has_stray_before (self, claim->lot)))
        return TRUE;
    }

  return FALSE;
}

static void
survey_vertices (Survey *self, guint first, guint end)
{
  for (guint i = first; i < end; i++)
    {
      cug_live_lots_advance (self->live, i);
      survey_vertex (self, cug_topology_get (self->accounts->topology, i));
    }
}

static void
claim_what_is_given (Survey *self)
{
  g_array_set_size (self->claims, 0);
  for (guint i = 0; i < self->record->n_mentions; i++)
    {
      const CugMention *mention = &get_mentions (self, self->record)[i];
      CugLot *lot = cug_live_lots_find (self->live, mention->address);

      if (lot != NULL)
        add_claim (self, lot, mention->access);
    }
}

static void
claim_what_is_born (Survey *self)
{
  for (guint i = 0; i < self->accounts->lots->len; i++)
    {
      CugLot *lot = self->accounts->lots->pdata[i];

      if (is_born_in_operator (self, lot) && lot->born < (int) self->record->end &&
          lot->died != lot->born)
        add_claim (self, lot, CUG_ACCESS_READ_WRITE);
    }
}

/* Surveys it again, as one whose kernels may each reach all of its lots. */
static void
tether_operator (Survey *self, CugTether tether)
{
  CugOperatorRecord *record = self->record;

  for (guint i = 0; i < self->claims->len; i++)
    {
      const Claim *claim = &g_array_index (self->claims, Claim, i);

      if (!claim->is_reached && has_stray_before (self, claim->lot))
        cug_lot_get_leader (claim->lot)->traits |= CUG_ALLOCATION_IMMOBILE;
    }

  claim_what_is_born (self);
  for (guint i = 0; i < self->claims->len; i++)
    {
      Claim *claim = &g_array_index (self->claims, Claim, i);

      claim->is_reached = TRUE;
      cug_lot_tether (claim->lot, tether);
    }

  record->needs_own_scratch = TRUE;
  g_array_set_size (self->accounts->uses,
                    cug_accounts_get_vertex (self->accounts, record->first)->first_use);
  for (guint i = record->first; i < record->end; i++)
    {
      cug_accounts_get_vertex (self->accounts, i)->n_uses = 0;
      survey_vertex (self, cug_topology_get (self->accounts->topology, i));
    }
}

static void
survey_operator (Survey *self, CugOperatorRecord *record)
{
  self->record = record;
  g_array_set_size (self->strays, 0);
  cug_live_lots_advance (self->live, record->first);
  claim_what_is_given (self);
  survey_vertices (self, record->first, record->end);

  if (has_operator_flag (self, CUG_OPERATOR_FLAGS_OPAQUE))
    tether_operator (self, CUG_TETHER_OPAQUE);
  else if (may_use_unreached (self) || uploads_for_kernels (self))
    tether_operator (self, CUG_TETHER_INDIRECT);

  self->record = NULL;
}

/* Whether a hidden lot is an array must be known before its first use. */
static void
mark_named_lots (CugAccounts *accounts)
{
  g_autoptr (CugLiveLots) live = cug_live_lots_new (accounts);

  for (guint i = 0; i < accounts->operators->len; i++)
    {
      const CugOperatorRecord *record = &g_array_index (accounts->operators, CugOperatorRecord, i);

      cug_live_lots_advance (live, record->first);
      for (guint j = 0; j < record->n_mentions; j++)
        {
          CugLot *lot = cug_live_lots_find (
              live,
              g_array_index (accounts->mentions, CugMention, record->first_mention + j).address);

          if (lot != NULL)
            lot->is_named = TRUE;
        }
    }
}

void
cug_accounts_survey (CugAccounts *self)
{
  g_autoptr (GArray) claims = g_array_new (FALSE, FALSE, sizeof (Claim));
  g_autoptr (GArray) strays = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (GArray) words = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (CugLiveLots) live = NULL;
  Survey survey = { .accounts = self, .claims = claims, .strays = strays, .words = words };
  guint next = self->first;

  mark_named_lots (self);
  survey.live = live = cug_live_lots_new (self);
  self->vertices = g_new0 (CugVertexAccount, self->end - self->first);

  for (guint i = 0; i < self->operators->len; i++)
    {
      CugOperatorRecord *record = &g_array_index (self->operators, CugOperatorRecord, i);

      survey_vertices (&survey, next, record->first);
      survey_operator (&survey, record);
      next = record->end;
    }

  survey_vertices (&survey, next, self->end);
}
