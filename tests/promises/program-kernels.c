/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* The kernels of a random program, and how a step calls them. One thread runs each, so that
 * overlapping operands have one right result. */

#define BLEND_SOURCE                                                                               \
  "__device__ void blend (unsigned *out, int n_out, const unsigned *in, int n_in, unsigned k) {\n" \
  "  for (int i = 0; i < n_out; i++)\n"                                                            \
  "    out[i] = out[i] * 3 + (n_in > 0 ? in[i % n_in] : 0) + k * (i + 1);\n"                       \
  "}\n"

/* A mix is named for the routes of its output and its input. */
static const char mix_source[] = BLEND_SOURCE
    "struct Box { unsigned *words; };\n"
    "#define MIX(name, Out, out_words, In, in_words) \\\n"
    "  __global__ void name (Out out, int n_out, In in, int n_in, unsigned k) \\\n"
    "  { blend ((unsigned *) out_words, n_out, (const unsigned *) in_words, n_in, k); }\n"
    "MIX (buffer_from_buffer, unsigned *, out, const unsigned *, in)\n"
    "MIX (integer_from_buffer, unsigned long long, out, const unsigned *, in)\n"
    "MIX (buffer_from_integer, unsigned *, out, long long, in)\n"
    "MIX (struct_from_buffer, Box, out.words, const unsigned *, in)\n"
    "MIX (buffer_from_struct, unsigned *, out, Box, in.words)\n"
    "MIX (struct_from_struct, Box, out.words, Box, in.words)\n"
    "MIX (table_from_buffer, const unsigned long long *, out[0], const unsigned *, in)\n"
    "MIX (buffer_from_table, unsigned *, out, const long long *, in[0])\n"
    "__global__ void swapped (const unsigned *in, int n_in, unsigned *out, int n_out, unsigned k)\n"
    "{ blend (out, n_out, in, n_in, k); }\n"
    "__global__ void count_down (unsigned *left) { *left = *left - 1 < 4 ? *left - 1 : 0; }\n"
    "__global__ void store_address (const char *memory, unsigned long long *table)\n"
    "{ *table = (unsigned long long) memory; }\n";

static const char decide_source[] =
    "__global__ void decide (cudaGraphConditionalHandle handle, const unsigned *in)\n"
    "{ cudaGraphSetConditional (handle, *in % 3); }\n";

/* A mix whose factor goes through a variable. A negative length clears the variable. */
#define STIR_SOURCE(declaration, variable)                                                         \
  BLEND_SOURCE declaration "__global__ void stir (unsigned *out, int n_out, const unsigned *in, "  \
                           "int n_in, unsigned k)\n"                                               \
                           "{\n"                                                                   \
                           "  unsigned &total = " variable ";\n"                                   \
                           "  total = n_out < 0 ? 0 : total * 5 + k + 1;\n"                        \
                           "  blend (out, n_out, in, n_in, total);\n"                              \
                           "}\n"

/* Each is a program of its own, so that one variable cannot give away another. */
static const struct
{
  const char *description;
  const char *source;
} variables[] = {
  { "a __device__ variable", STIR_SOURCE ("__device__ unsigned plain;\n", "plain") },
  { "a function's static variable",
    STIR_SOURCE ("__device__ unsigned &get () { static unsigned local; return local; }\n",
                 "get ()") },
  { "a mutable member of a constant", STIR_SOURCE ("struct Cell { mutable unsigned value; };\n"
                                                   "__device__ const Cell cell = { 0 };\n",
                                                   "cell.value") },
};

void
load_kernels (Draws draws)
{
  g_object_unref (test_get_kernel (mix_source, "count_down"));
  if ((draws & DRAW_CONDITIONS) &&
      cug_device_has_feature (test_get_device (), CUG_FEATURE_CONDITIONALS))
    g_object_unref (test_get_kernel (decide_source, "decide"));
  for (guint i = 0; (draws & DRAW_GLOBALS) && i < G_N_ELEMENTS (variables); i++)
    g_object_unref (test_get_kernel (variables[i].source, "stir"));
}

/* A program has only one, since a kernel that keeps its place would order the others too. */
void
choose_variable (Program *self)
{
  guint index = choose (self, G_N_ELEMENTS (variables));
  g_autoptr (CugKernel) kernel = test_get_kernel (variables[index].source, "stir");

  self->variable = add_block (self, 1);
  self->variable->variable_kernel = variables[index].source;
  note (self, "b%u = %s", self->variable->id, variables[index].description);
  assert_ok (cug_kernel_launch (kernel, self->streams[0], CUG_LAUNCH_CONFIG (1, 1),
                                CUG_ARGS (NULL, -1, NULL, 0, 0), &error));
  assert_ok (cug_stream_synchronize (self->streams[0], &error));
}

void
store_address (CugBuffer *buffer, CugBuffer *table, CugStream *stream)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (mix_source, "store_address");

  assert_ok (cug_kernel_launch (kernel, stream, CUG_LAUNCH_CONFIG (1, 1), CUG_ARGS (buffer, table),
                                &error));
  assert_ok (cug_stream_synchronize (stream, &error));
}

void
init_span_value (GValue *value, const Span *span)
{
  switch (span->route)
    {
    case ROUTE_INTEGER:
      g_value_set_uint64 (g_value_init (value, G_TYPE_UINT64), get_span_address (span));
      break;
    case ROUTE_STRUCT:
    case ROUTE_DECLARED:
      g_value_take_boxed (g_value_init (value, G_TYPE_BYTES),
                          g_bytes_new (&(guint64){ get_span_address (span) }, sizeof (guint64)));
      break;
    case ROUTE_TABLE:
      g_value_set_object (g_value_init (value, G_TYPE_OBJECT), span->table);
      break;
    case ROUTE_HANDLE:
      g_value_set_object (g_value_init (value, G_TYPE_OBJECT), span->block->condition);
      break;
    default:
      g_value_take_object (g_value_init (value, G_TYPE_OBJECT), slice_span (span));
      break;
    }
}

void
init_factor_value (GValue *value, const Step *step)
{
  if (step->factor != NULL)
    g_value_set_object (g_value_init (value, G_TYPE_OBJECT), step->factor->port);
  else
    g_value_set_uint (g_value_init (value, G_TYPE_UINT), step->values[0]);
}

static void
pass_span (Call *call, const Span *span)
{
  init_span_value (&call->arguments[call->n_arguments++], span);
}

static void
pass_number (Call *call, guint number)
{
  g_value_set_uint (g_value_init (&call->arguments[call->n_arguments++], G_TYPE_UINT), number);
}

static CugKernel *
get_mix_kernel (const Step *step)
{
  static const char *const routes[] = {
    [ROUTE_BUFFER] = "buffer",   [ROUTE_INTEGER] = "integer", [ROUTE_STRUCT] = "struct",
    [ROUTE_DECLARED] = "struct", [ROUTE_TABLE] = "table",
  };
  g_autofree char *name = NULL;

  if (step->variable.block != NULL)
    return test_get_kernel (step->variable.block->variable_kernel, "stir");
  if (step->swapped)
    return test_get_kernel (mix_source, "swapped");

  name = g_strconcat (routes[step->output.route], "_from_", routes[step->input.route], NULL);
  return test_get_kernel (mix_source, name);
}

Call
make_call (const Step *step)
{
  const Span *first = step->swapped ? &step->input : &step->output;
  const Span *second = step->swapped ? &step->output : &step->input;
  Call call = { 0 };

  if (step->kind == STEP_MIX)
    {
      call.kernel = get_mix_kernel (step);
      pass_span (&call, first);
      pass_number (&call, first->length);
      pass_span (&call, second);
      pass_number (&call, second->length);
      init_factor_value (&call.arguments[call.n_arguments++], step);
    }
  else if (step->kind == STEP_COUNT_DOWN)
    {
      call.kernel = test_get_kernel (mix_source, "count_down");
      pass_span (&call, &step->output);
    }
  else if (step->kind == STEP_DECIDE)
    {
      call.kernel = test_get_kernel (decide_source, "decide");
      pass_span (&call, &step->output);
      pass_span (&call, &step->input);
    }

  return call;
}

void
clear_call (Call *call)
{
  g_clear_object (&call->kernel);
  for (guint i = 0; i < call->n_arguments; i++)
    g_value_unset (&call->arguments[i]);
}
