/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-callback-private.h"

#include "core/cug-object-private.h"
#include "cug-enums.h"

typedef struct
{
  CugLifetime lifetime;
  CugHostFunc func;
  gpointer data;
  GMainContext *main_context; /* NULL for an inline callback */
} Closure;

typedef struct
{
  CugOperation operation;
  CugOperand operands[1];
} CallbackOperation;

static void
release_closure (CugLifetime *lifetime)
{
  g_clear_pointer (&((Closure *) lifetime)->main_context, g_main_context_unref);
}

/* A posted call outlives the work that posted it, and may come after the closure's last hold. So it
 * holds what the closure keeps: the owner of the data. */
typedef struct
{
  CugHostFunc func;
  gpointer data;
  CugHold *owner;
} Call;

static gboolean
dispatch_call (gpointer data)
{
  const Call *call = data;

  call->func (call->data);
  return G_SOURCE_REMOVE;
}

static void
free_call (gpointer data)
{
  Call *call = data;

  g_clear_pointer (&call->owner, cug_lifetime_unhold);
  g_free (call);
}

static void
post_call (const Closure *closure)
{
  g_autoptr (GSource) source = g_idle_source_new ();
  Call call = { .func = closure->func, .data = closure->data };

  if (closure->lifetime.kept != NULL)
    call.owner = cug_lifetime_hold (closure->lifetime.kept->data);

  g_source_set_priority (source, G_PRIORITY_DEFAULT);
  g_source_set_callback (source, dispatch_call, g_memdup2 (&call, sizeof call), free_call);
  g_source_attach (source, closure->main_context);
}

/* On a driver thread. */
static void
invoke_closure (void *data)
{
  const Closure *closure = data;

  if (closure->main_context != NULL)
    {
      post_call (closure);
      return;
    }

  cug_thread_is_in_callback = TRUE;
  closure->func (closure->data);
  cug_thread_is_in_callback = FALSE;
}

static gboolean
enqueue_callback (const CugOperation *self, const CugSite *site, GError **error)
{
  return cug_context_check (
      site->context,
      site->driver->LaunchHostFunc (site->stream, invoke_closure, self->operands[0].lifetime),
      "add the callback", error);
}

static void
describe_callback (const CugOperation *self, CugContext *context, CugDescription *description)
{
  description->node.type = CU_GRAPH_NODE_TYPE_HOST;
  description->node.host.fn = invoke_closure;
  description->node.host.userData = self->operands[0].lifetime;
}

CugCallbackMode
cug_callback_operation_get_mode (const CugOperation *self)
{
  return ((const Closure *) self->operands[0].lifetime)->main_context != NULL
             ? CUG_CALLBACK_MODE_MAIN_CONTEXT
             : CUG_CALLBACK_MODE_INLINE;
}

static void
print_callback (const CugOperation *self, GString *text)
{
  g_string_append (
      text, cug_enum_get_nick (CUG_TYPE_CALLBACK_MODE, cug_callback_operation_get_mode (self)));
}

const CugOperationClass cug_callback_class = {
  .name = "host",
  .cure_for_saving = "add the callback to the stream, between the launches of two graphs",
  .flags = CUG_OPERATION_RECORDABLE | CUG_OPERATION_OPTIONAL | CUG_OPERATION_UPDATABLE,
  .enqueue = enqueue_callback,
  .describe = describe_callback,
  .print = print_callback,
};

CugOperation *
cug_callback_operation_new (
    CugCallbackMode mode, CugHostFunc func, gpointer data, GDestroyNotify destroy, GError **error)
{
  static const CugLifetimeClass closure_class = { .release = release_closure };
  g_autoptr (CugHold) hold = cug_lifetime_new (&closure_class, sizeof (Closure), NULL);
  Closure *closure = (Closure *) hold;
  CallbackOperation self = { .operands = { { .lifetime = hold } } };

  closure->func = func;
  closure->data = data;
  cug_lifetime_keep (closure, cug_owner_new (data, destroy));
  if (!cug_enum_check (CUG_TYPE_CALLBACK_MODE, mode, error))
    return NULL;

  if (mode == CUG_CALLBACK_MODE_MAIN_CONTEXT)
    closure->main_context = g_main_context_ref_thread_default ();

  CUG_OPERATION_INIT (&self, &cug_callback_class);
  return cug_operation_copy (&self.operation, error);
}
