/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-verifier-private.h"

#define MOST_THREADS 8
#define PIECES_FOR_A_THREAD 4

struct _CugVerifier
{
  const CugContainer *container;
  GCancellable *cancellable;
  GThread *threads[MOST_THREADS];
  gsize n_pieces;
  gsize next;    /* atomic */
  gsize damaged; /* 1 + the index of a damaged piece, or 0; atomic */
};

static gpointer
verify_pieces (gpointer data)
{
  CugVerifier *self = data;

  while (g_atomic_pointer_get (&self->damaged) == 0 &&
         !g_cancellable_is_cancelled (self->cancellable))
    {
      gsize index = g_atomic_pointer_add (&self->next, 1);

      if (index >= self->n_pieces)
        break;
      if (!cug_container_verify_piece (self->container, index))
        g_atomic_pointer_set (&self->damaged, index + 1);
    }

  return NULL;
}

CugVerifier *
cug_verifier_start (const CugContainer *container, GCancellable *cancellable)
{
  CugVerifier *self = g_new0 (CugVerifier, 1);
  gsize n_threads;

  self->container = container;
  self->cancellable = cancellable;
  self->n_pieces = g_bytes_get_size (container->checksums) / sizeof (guint64);

  n_threads =
      MIN (self->n_pieces / PIECES_FOR_A_THREAD, MIN (MOST_THREADS, g_get_num_processors ()));
  for (gsize i = 0; i < n_threads; i++)
    self->threads[i] = g_thread_try_new ("cug-verifier", verify_pieces, self, NULL);

  return self;
}

static void
join_verifier_threads (CugVerifier *self)
{
  for (gsize i = 0; i < MOST_THREADS; i++)
    g_clear_pointer (&self->threads[i], g_thread_join);
}

gboolean
cug_verifier_finish (CugVerifier *self, GError **error)
{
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
  g_atomic_pointer_set (&self->next, self->n_pieces);
  join_verifier_threads (self);
  g_free (self);
}
