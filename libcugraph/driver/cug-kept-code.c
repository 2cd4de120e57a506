/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-kept-code-private.h"

#include <string.h>

typedef struct
{
  guint64 number;
  CUcontext context;
  guint32 id;
  CUmodule module; /* NULL if it is not known */
  gpointer kernel;
  GBytes *image;
} KeptModule;

static int is_started;
static _Thread_local guint n_pauses;

static GMutex lock;
static GQueue kept_modules = G_QUEUE_INIT;
static guint64 last_number;

void
cug_kept_code_start (void)
{
  g_atomic_int_set (&is_started, TRUE);
}

gboolean
cug_kept_code_is_started (void)
{
  return g_atomic_int_get (&is_started);
}

void
cug_kept_code_pause (void)
{
  n_pauses++;
}

void
cug_kept_code_resume (void)
{
  n_pauses--;
}

static GBytes *
share_image (gconstpointer data, gsize size)
{
  for (GList *link = kept_modules.head; link != NULL; link = link->next)
    {
      GBytes *image = ((KeptModule *) link->data)->image;

      if (g_bytes_get_size (image) == size &&
          memcmp (g_bytes_get_data (image, NULL), data, size) == 0)
        return g_bytes_ref (image);
    }

  return g_bytes_new (data, size);
}

guint64
cug_kept_code_add (CUcontext context, guint32 id, gconstpointer image, gsize size)
{
  g_autoptr (GMutexLocker) locker = NULL;
  KeptModule *kept;

  if (!cug_kept_code_is_started () || n_pauses > 0 || image == NULL || size == 0)
    return 0;

  locker = g_mutex_locker_new (&lock);
  kept = g_new (KeptModule, 1);
  *kept = (KeptModule){
    .number = ++last_number,
    .context = context,
    .id = id,
    .image = share_image (image, size),
  };
  g_queue_push_head (&kept_modules, kept);
  return kept->number;
}

static void
delete_link (GList *link)
{
  KeptModule *kept = link->data;

  g_queue_delete_link (&kept_modules, link);
  g_bytes_unref (kept->image);
  g_free (kept);
}

void
cug_kept_code_remove (CUcontext context, guint32 id)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  for (GList *link = kept_modules.head; link != NULL; link = link->next)
    {
      const KeptModule *kept = link->data;

      if (kept->context == context && kept->id == id)
        {
          delete_link (link);
          return;
        }
    }
}

static GList *
find_module (CUmodule module)
{
  for (GList *link = kept_modules.head; link != NULL && module != NULL; link = link->next)
    if (((KeptModule *) link->data)->module == module)
      return link;

  return NULL;
}

static KeptModule *
find_number (guint64 number)
{
  for (GList *link = kept_modules.head; link != NULL; link = link->next)
    if (((KeptModule *) link->data)->number == number)
      return link->data;

  return NULL;
}

void
cug_kept_code_tie (guint64 number, CUmodule module)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  KeptModule *kept = find_number (number);
  GList *old = find_module (module);

  if (kept != NULL && old != NULL)
    ((KeptModule *) old->data)->module = NULL;
  if (kept != NULL)
    kept->module = module;
}

void
cug_kept_code_tie_to_kernel (guint64 number, gpointer kernel)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  KeptModule *kept = find_number (number);

  if (kept != NULL)
    kept->kernel = kernel;
}

void
cug_kept_code_forget_module (CUmodule module)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GList *link = find_module (module);

  if (link != NULL)
    delete_link (link);
}

GBytes *
cug_kept_code_dup_tied (CUmodule module)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GList *link = find_module (module);

  return link != NULL ? g_bytes_ref (((KeptModule *) link->data)->image) : NULL;
}

static void
clear_untied (gpointer untied)
{
  g_bytes_unref (((CugUntiedCode *) untied)->image);
}

GArray *
cug_kept_code_list_untied (CUcontext context)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GArray *list = g_array_new (FALSE, FALSE, sizeof (CugUntiedCode));

  g_array_set_clear_func (list, clear_untied);
  for (GList *link = kept_modules.head; link != NULL; link = link->next)
    {
      const KeptModule *kept = link->data;
      CugUntiedCode code;

      if (kept->module != NULL || kept->context != context)
        continue;

      code = (CugUntiedCode){ .image = g_bytes_ref (kept->image), .kernel = kept->kernel };
      g_array_append_val (list, code);
    }

  return list;
}
