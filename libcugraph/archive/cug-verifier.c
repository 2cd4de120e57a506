/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-verifier-private.h"

#include "memory/cug-staging-private.h"

G_STATIC_ASSERT (CUG_PIECE_SIZE == CUG_STAGING_CHUNK_SIZE);

#define MOST_THREADS 8
#define PIECES_FOR_A_THREAD 4

/* While other threads run, the members from @next on are read and written atomically. */
struct _CugVerifier
{
  const CugContainer *container;
  GCancellable *cancellable;
  GThread *threads[MOST_THREADS];
  gsize n_pieces;

  gsize next;
  gsize n_taken;
  gboolean *is_taken; /* of each piece */
  gboolean threads_yield;
  gsize damaged; /* 1 + the index of a damaged piece, or 0 */
};

/* Returns FALSE, and makes no copy, if another thread has taken the piece. */
static gboolean
take_and_verify_piece (CugVerifier *self, gsize index, guint8 *copy)
{
  if (g_atomic_int_exchange (&self->is_taken[index], TRUE))
    return FALSE;

  g_atomic_pointer_add (&self->n_taken, 1);
  if (!cug_container_verify_piece (self->container, index, copy))
    g_atomic_pointer_set (&self->damaged, index + 1);
  return TRUE;
}

static gpointer
verify_pieces (gpointer data)
{
  CugVerifier *self = data;

  while (!g_atomic_int_get (&self->threads_yield) && g_atomic_pointer_get (&self->damaged) == 0 &&
         !g_cancellable_is_cancelled (self->cancellable))
    {
      gsize index = g_atomic_pointer_add (&self->next, 1);

      if (index >= self->n_pieces)
        break;
      take_and_verify_piece (self, index, NULL);
    }

  return NULL;
}

static void
start_verifier_threads (CugVerifier *self)
{
  gsize n_wanted = (self->n_pieces - self->n_taken) / PIECES_FOR_A_THREAD;

  self->threads_yield = FALSE;
  for (gsize i = 0; i < MIN (n_wanted, MIN (MOST_THREADS, g_get_num_processors ())); i++)
    self->threads[i] = g_thread_try_new ("cug-verifier", verify_pieces, self, NULL);
}

static void
join_verifier_threads (CugVerifier *self)
{
  for (gsize i = 0; i < MOST_THREADS; i++)
    g_clear_pointer (&self->threads[i], g_thread_join);
}

CugVerifier *
cug_verifier_start (const CugContainer *container, GCancellable *cancellable)
{
  CugVerifier *self = g_new0 (CugVerifier, 1);

  self->container = container;
  self->cancellable = cancellable;
  self->n_pieces = g_bytes_get_size (container->checksums) / sizeof (guint64);
  self->is_taken = g_new0 (gboolean, self->n_pieces);
  start_verifier_threads (self);
  return self;
}

void
cug_verifier_stage (guint8 *chunk, const guint8 *source, gsize size, gpointer verifier)
{
  CugVerifier *self = verifier;
  gsize place = source - (const guint8 *) g_bytes_get_data (self->container->data, NULL);
  gboolean is_piece = place % CUG_PIECE_SIZE == 0 && size == CUG_PIECE_SIZE;

  g_atomic_int_set (&self->threads_yield, TRUE);
  if (!is_piece || !take_and_verify_piece (self, place / CUG_PIECE_SIZE, chunk))
    memcpy (chunk, source, size);
}

gboolean
cug_verifier_finish (CugVerifier *self, GError **error)
{
  if (self->threads_yield)
    {
      join_verifier_threads (self);
      start_verifier_threads (self);
    }

  verify_pieces (self);
  join_verifier_threads (self);
  if (self->damaged != 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The file is damaged: its data from byte %zu on does not match its checksum",
                     (self->damaged - 1) * CUG_PIECE_SIZE);

  return !g_cancellable_set_error_if_cancelled (self->cancellable, error);
}

void
cug_verifier_free (CugVerifier *self)
{
  g_atomic_int_set (&self->threads_yield, TRUE);
  join_verifier_threads (self);
  g_free (self->is_taken);
  g_free (self);
}
