/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GLib synchronizes through futexes and atomics in code that ThreadSanitizer does not see. The
 * linker's --wrap sends our calls through here, which tells it of the order that they give. */

#include <gio/gio.h>
#include <sanitizer/tsan_interface.h>

/* GLib's functions are weak, since programs that do not use it get this file too. */
#pragma weak g_memdup2
#pragma weak g_object_get_data
#pragma weak g_object_new_valist
#pragma weak g_object_set_data
#pragma weak g_quark_from_static_string
#pragma weak g_source_set_funcs
#pragma weak g_type_class_peek_parent
#pragma weak g_type_class_ref
#pragma weak g_type_get_qdata
#pragma weak g_type_set_qdata

#define WRAP(Result, name, ...)                                                                    \
  __attribute__ ((weak)) Result __real_##name (__VA_ARGS__);                                       \
  Result __wrap_##name (__VA_ARGS__)

#define ACQUIRES(name)                                                                             \
  WRAP (void, name, gpointer lock)                                                                 \
  {                                                                                                \
    __real_##name (lock);                                                                          \
    __tsan_acquire (lock);                                                                         \
  }

#define TRIES(name)                                                                                \
  WRAP (gboolean, name, gpointer lock)                                                             \
  {                                                                                                \
    gboolean locked = __real_##name (lock);                                                        \
    if (locked)                                                                                    \
      __tsan_acquire (lock);                                                                       \
    return locked;                                                                                 \
  }

#define RELEASES(name)                                                                             \
  WRAP (void, name, gpointer lock)                                                                 \
  {                                                                                                \
    __tsan_release (lock);                                                                         \
    __real_##name (lock);                                                                          \
  }

#define BIT_LOCK(prefix)                                                                           \
  WRAP (void, prefix##_lock, gpointer word, int bit)                                               \
  {                                                                                                \
    __real_##prefix##_lock (word, bit);                                                            \
    __tsan_acquire (word);                                                                         \
  }                                                                                                \
  WRAP (void, prefix##_unlock, gpointer word, int bit)                                             \
  {                                                                                                \
    __tsan_release (word);                                                                         \
    __real_##prefix##_unlock (word, bit);                                                          \
  }

ACQUIRES (g_mutex_lock)
TRIES (g_mutex_trylock)
RELEASES (g_mutex_unlock)
ACQUIRES (g_rec_mutex_lock)
RELEASES (g_rec_mutex_unlock)
ACQUIRES (g_rw_lock_reader_lock)
RELEASES (g_rw_lock_reader_unlock)
ACQUIRES (g_rw_lock_writer_lock)
RELEASES (g_rw_lock_writer_unlock)
BIT_LOCK (g_bit)
BIT_LOCK (g_pointer_bit)

WRAP (void, g_cond_wait, GCond *condition, GMutex *lock)
{
  __tsan_release (lock);
  __real_g_cond_wait (condition, lock);
  __tsan_acquire (lock);
}

WRAP (gboolean, g_cond_wait_until, GCond *condition, GMutex *lock, gint64 deadline)
{
  gboolean signalled;

  __tsan_release (lock);
  signalled = __real_g_cond_wait_until (condition, lock, deadline);
  __tsan_acquire (lock);
  return signalled;
}

/* The macro's own atomic load of @location acquires, too. */
WRAP (gboolean, g_once_init_enter, gpointer location)
{
  gboolean first = __real_g_once_init_enter (location);

  __tsan_acquire (location);
  return first;
}

WRAP (void, g_once_init_leave, gpointer location, gsize result)
{
  __tsan_release (location);
  __real_g_once_init_leave (location, result);
}

typedef struct
{
  GOnce *once;
  GThreadFunc func;
  gpointer data;
} OnceCall;

static gpointer
run_once (gpointer data)
{
  OnceCall *call = data;
  gpointer result = call->func (call->data);

  __tsan_release ((gpointer) &call->once->status);
  return result;
}

WRAP (gpointer, g_once_impl, GOnce *once, GThreadFunc func, gpointer data)
{
  gpointer result = __real_g_once_impl (once, run_once, &(OnceCall){ once, func, data });

  __tsan_acquire ((gpointer) &once->status);
  return result;
}

/* A class is set up before its first object is made, on whichever thread needs it first. */
#define CLASS_INIT_KEY g_quark_from_static_string ("annotated-class-init")

static void
init_class (gpointer klass, gpointer data)
{
  GClassInitFunc func = g_type_get_qdata (G_TYPE_FROM_CLASS (klass), CLASS_INIT_KEY);

  func (klass, data);
  __tsan_release (klass);
}

WRAP (GType,
      g_type_register_static_simple,
      GType parent,
      const char *name,
      guint class_size,
      GClassInitFunc class_init,
      guint size,
      GInstanceInitFunc init,
      GTypeFlags flags)
{
  GType type = __real_g_type_register_static_simple (
      parent, name, class_size, class_init != NULL ? init_class : NULL, size, init, flags);

  g_type_set_qdata (type, CLASS_INIT_KEY, class_init);
  return type;
}

WRAP (gpointer, g_object_new, GType type, const char *first_property, ...)
{
  va_list arguments;
  GObject *object;

  for (gpointer klass = g_type_class_ref (type); klass != NULL;
       klass = g_type_class_peek_parent (klass))
    __tsan_acquire (klass);

  va_start (arguments, first_property);
  object = g_object_new_valist (type, first_property, arguments);
  va_end (arguments);
  return object;
}

/* Whoever drops the last reference comes after all who dropped one. */
WRAP (void, g_object_unref, GObject *object)
{
  for (guint count; (count = g_atomic_int_get (&object->ref_count)) > 1;)
    if (g_atomic_int_compare_and_exchange (&object->ref_count, count, count - 1))
      return;

  __tsan_release (&object->ref_count);
  __real_g_object_unref (object);
}

WRAP (void, g_weak_ref_set, GWeakRef *reference, gpointer object)
{
  __tsan_release (reference);
  __real_g_weak_ref_set (reference, object);
}

WRAP (gpointer, g_weak_ref_get, GWeakRef *reference)
{
  gpointer object = __real_g_weak_ref_get (reference);

  __tsan_acquire (reference);
  return object;
}

static _Thread_local GDestroyNotify box_clear_func;

static void
clear_box (gpointer box)
{
  __tsan_acquire (box);
  if (box_clear_func != NULL)
    box_clear_func (box);
}

WRAP (void, g_atomic_rc_box_release_full, gpointer box, GDestroyNotify clear)
{
  box_clear_func = clear;
  __tsan_release (box);
  __real_g_atomic_rc_box_release_full (box, clear_box);
}

WRAP (void, g_atomic_rc_box_release, gpointer box)
{
  __wrap_g_atomic_rc_box_release_full (box, NULL);
}

/* A source is finalized after its last dispatch, on whichever thread drops it last. */
typedef struct
{
  GSourceFuncs funcs;
  const GSourceFuncs *real;
} SourceCalls;

static gboolean
dispatch_source (GSource *source, GSourceFunc callback, gpointer data)
{
  const GSourceFuncs *real = ((const SourceCalls *) source->source_funcs)->real;
  gboolean again = real->dispatch (source, callback, data);

  __tsan_release (source);
  return again;
}

static void
finalize_source (GSource *source)
{
  const GSourceFuncs *real = ((const SourceCalls *) source->source_funcs)->real;

  __tsan_acquire (source);
  if (real->finalize != NULL)
    real->finalize (source);
}

WRAP (GSource *, g_source_new, GSourceFuncs *funcs, guint size)
{
  GSource *source = __real_g_source_new (funcs, size + sizeof (SourceCalls));
  SourceCalls *calls = G_STRUCT_MEMBER_P (source, size);

  *calls = (SourceCalls){ .funcs = *funcs, .real = funcs };
  calls->funcs.dispatch = dispatch_source;
  calls->funcs.finalize = finalize_source;
  g_source_set_funcs (source, &calls->funcs);
  return source;
}

/* What is handed to another thread is released by the sender, and acquired by the receiver. */
typedef struct
{
  GFunc func;
  gpointer data;
} PoolCall;

static void
run_in_pool (gpointer item, gpointer data)
{
  PoolCall *call = data;

  __tsan_acquire (item);
  call->func (item, call->data);
}

WRAP (GThreadPool *,
      g_thread_pool_new,
      GFunc func,
      gpointer data,
      int n_threads,
      gboolean exclusive,
      GError **error)
{
  return __real_g_thread_pool_new (run_in_pool,
                                   g_memdup2 (&(PoolCall){ func, data }, sizeof (PoolCall)),
                                   n_threads, exclusive, error);
}

WRAP (gboolean, g_thread_pool_push, GThreadPool *pool, gpointer item, GError **error)
{
  __tsan_release (item);
  return __real_g_thread_pool_push (pool, item, error);
}

WRAP (void, g_async_queue_push, GAsyncQueue *queue, gpointer item)
{
  __tsan_release (queue);
  __real_g_async_queue_push (queue, item);
}

WRAP (gpointer, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout)
{
  gpointer item = __real_g_async_queue_timeout_pop (queue, timeout);

  __tsan_acquire (queue);
  return item;
}

static void
run_task (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  GTaskThreadFunc func = g_object_get_data ((GObject *) task, "annotated-func");

  __tsan_acquire (task);
  func (task, source, data, cancellable);
}

WRAP (void, g_task_run_in_thread, GTask *task, GTaskThreadFunc func)
{
  g_object_set_data ((GObject *) task, "annotated-func", func);
  __tsan_release (task);
  __real_g_task_run_in_thread (task, run_task);
}

WRAP (void, g_task_return_pointer, GTask *task, gpointer result, GDestroyNotify destroy)
{
  __tsan_release (task);
  __real_g_task_return_pointer (task, result, destroy);
}

WRAP (void, g_task_return_boolean, GTask *task, gboolean result)
{
  __tsan_release (task);
  __real_g_task_return_boolean (task, result);
}

WRAP (void, g_task_return_error, GTask *task, GError *error)
{
  __tsan_release (task);
  __real_g_task_return_error (task, error);
}

WRAP (gpointer, g_task_propagate_pointer, GTask *task, GError **error)
{
  __tsan_acquire (task);
  return __real_g_task_propagate_pointer (task, error);
}

WRAP (gboolean, g_task_propagate_boolean, GTask *task, GError **error)
{
  __tsan_acquire (task);
  return __real_g_task_propagate_boolean (task, error);
}

WRAP (gboolean,
      g_object_replace_qdata,
      GObject *object,
      GQuark key,
      gpointer old,
      gpointer value,
      GDestroyNotify destroy,
      GDestroyNotify *old_destroy)
{
  __tsan_release (&object->qdata);
  return __real_g_object_replace_qdata (object, key, old, value, destroy, old_destroy);
}

WRAP (gpointer, g_object_get_qdata, GObject *object, GQuark key)
{
  gpointer value = __real_g_object_get_qdata (object, key);

  __tsan_acquire (&object->qdata);
  return value;
}
