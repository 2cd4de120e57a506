/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Bad input changes nothing, and its error names the port. */

#include <math.h>

#include "ports.h"

/* A graph from new_step_graph() that gives 11, and its executable. */
typedef struct
{
  CugBuffer *x, *y;
  CugGraph *graph;
  CugGraphExec *exec;
} Stepper;

static Stepper
make_stepper (void)
{
  Stepper self = { .x = new_number (10), .y = new_number (0) };

  self.graph = new_step_graph (self.x, self.y);
  self.exec = instantiate (self.graph, IN_PLACE);
  return self;
}

/* Also asserts that both are as they were made. */
static void
finish_stepper (Stepper *self)
{
  g_autoptr (GPtrArray) ports = cug_graph_get_ports (self->graph);
  gpointer owners[] = { self->graph, self->exec };

  g_assert_cmpuint (ports->len, ==, 3);
  g_assert_cmpuint (cug_graph_exec_get_launch_count (self->exec), ==, 0);
  for (guint i = 0; i < G_N_ELEMENTS (owners); i++)
    {
      g_autoptr (CugBuffer) x = cug_port_get_buffer (port_of (owners[i], "x"));
      g_autoptr (CugBuffer) y = cug_port_get_buffer (port_of (owners[i], "y"));

      assert_same_bytes (x, self->x);
      assert_same_bytes (y, self->y);
      g_assert_cmpfloat (cug_port_get_number (port_of (owners[i], "k")), ==, 1);
    }

  g_assert_cmpint (launch_and_take (self->exec, self->y), ==, 11);
  g_assert_cmpint (run_and_take (self->graph, self->y), ==, 11);
  g_object_unref (self->exec);
  g_object_unref (self->graph);
  g_object_unref (self->x);
  g_object_unref (self->y);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Stepper, finish_stepper)

/* Tries both setters, and launch_with() with good values before and after the bad one. */
static void
assert_value_refused (const char *name, const GValue *value, CugCudaError code, const char *reason)
{
  g_autofree char *pattern = g_strdup_printf ("*port “%s”*%s*", name, reason);
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugBuffer) x = new_number (20), y = new_number (0);
  g_autoptr (CugStream) stream = test_new_stream ();
  const char *names[] = { "x", "y", "k", NULL };
  GValue values[] = { *CUG_ARG (x), *CUG_ARG (y), *CUG_ARG (5) };
  GError *errors[3] = { NULL };

  for (guint i = 0; i < G_N_ELEMENTS (values); i++)
    if (g_str_equal (names[i], name))
      values[i] = *value;

  g_assert_false (cug_port_set_value (port_of (stepper.graph, name), value, &errors[0]));
  g_assert_false (cug_port_set_value (port_of (stepper.exec, name), value, &errors[1]));
  g_assert_false (cug_graph_exec_launch_with (stepper.exec, stream, names, values, 3, &errors[2]));
  for (guint i = 0; i < G_N_ELEMENTS (errors); i++)
    {
      g_assert_error (errors[i], CUG_CUDA_ERROR, (int) code);
      assert_matches (errors[i]->message, pattern);
      g_error_free (errors[i]);
    }
}

#define assert_invalid(name, value, reason)                                                        \
  assert_value_refused (name, CUG_ARG (value), CUG_CUDA_ERROR_INVALID_ARGUMENT, reason)

static void
test_unknown_name_lists_the_known (void)
{
  const char *pattern = "*no port “z”*“k”, “x”, “y”";
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraph) empty = new_graph ();

  assert_fails (cug_graph_get_port (stepper.graph, "z", &error), INVALID_ARGUMENT, pattern);
  assert_fails (cug_graph_exec_get_port (stepper.exec, "z", &error), INVALID_ARGUMENT, pattern);
  assert_fails (cug_graph_exec_launch_with (stepper.exec, stream, CUG_NAMES ("k", "z"),
                                            CUG_ARGS (5, 5), &error),
                INVALID_ARGUMENT, pattern);
  assert_fails (cug_graph_get_port (empty, "z\xff", &error), INVALID_ARGUMENT,
                "*“z?”*add_input()*");
}

static void
test_name_used_twice (void)
{
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) other = new_number (0);

  assert_fails (cug_graph_add_input (stepper.graph, "y", CUG_ARG (other), &error), INVALID_ARGUMENT,
                "*port “y” already*");
  assert_fails (cug_graph_add_output (stepper.graph, "k", CUG_ARG (other), &error),
                INVALID_ARGUMENT, "*port “k” already*");
  assert_fails (cug_graph_exec_launch_with (stepper.exec, stream, CUG_NAMES ("k", "k"),
                                            CUG_ARGS (5, 6), &error),
                INVALID_ARGUMENT, "*“k” is named twice*");
}

static void
test_more_names_than_values (void)
{
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_fails (
      cug_graph_exec_launch_with (stepper.exec, stream, CUG_NAMES ("k", "x"), CUG_ARGS (5), &error),
      INVALID_ARGUMENT, "*1 values for 2 names*");
}

static void
test_bad_new_ports (void)
{
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugBuffer) closed = new_number (0), number = new_number (0),
                        fixed = wrap_read_only (number);
  g_autoptr (CugBuffer) temporary = new_temporary (stepper.graph, 4),
                        part = slice_of (stepper.x, 2, 2);
  CugGraph *graph = stepper.graph;

  cug_buffer_close (closed);
  assert_fails (cug_graph_add_input (graph, "", CUG_ARG (1), &error), INVALID_ARGUMENT, "*name*");
  assert_fails (cug_graph_add_input (graph, "\xff", CUG_ARG (1), &error), INVALID_ARGUMENT,
                "*UTF-8*");
  assert_fails (cug_graph_add_output (graph, "z", CUG_ARG (1), &error), INVALID_ARGUMENT,
                "*“z”*cannot be a number*");
  assert_fails (cug_graph_add_input (graph, "z", CUG_ARG (closed), &error), CLOSED, "*“z”*");
  assert_fails (cug_graph_add_output (graph, "z", CUG_ARG (fixed), &error), INVALID_ARGUMENT,
                "*“z”*read-only*");
  assert_fails (cug_graph_add_output (graph, "z", CUG_ARG (temporary), &error), INVALID_ARGUMENT,
                "*“z”*temporary*");
  assert_fails (cug_graph_add_input (graph, "z", CUG_ARG (part), &error), INVALID_ARGUMENT,
                "*“z”*“x”*already*");
}

static void
test_wrong_size (void)
{
  g_autoptr (CugBuffer) large = test_allocate (8), small = test_allocate (2);

  assert_invalid ("x", large, "4 bytes, not 8");
  assert_invalid ("y", small, "4 bytes, not 2");
}

static void
test_wrong_kind_of_value (void)
{
  g_autoptr (CugBuffer) buffer = new_number (0);

  assert_invalid ("x", 3, "a buffer or a view");
  assert_invalid ("k", buffer, "a number");
}

static void
test_number_that_does_not_fit (void)
{
  assert_invalid ("k", 1.5, "");
  assert_invalid ("k", (gint64) 1 << 40, "");
  assert_invalid ("k", (double) NAN, "");
}

static void
test_number_that_only_a_later_user_refuses (void)
{
  g_autoptr (CugBuffer) sum = new_number (0), out = test_allocate (3 * sizeof (double));
  g_autoptr (CugGraph) graph = new_graph ();
  CugPort *n = add_input (graph, "n", 2);
  g_autoptr (CugGraphExec) exec = NULL;

  add_last (graph, "add", CUG_ARGS (sum, n));
  cug_node_set_label (add_last (graph, "store", CUG_ARGS (out, n, n, n)), "head");
  exec = instantiate (graph, IN_PLACE);
  assert_fails (try_set (exec, "n", -1), INVALID_ARGUMENT, "*“n”*node 1 in “head”*");
  assert_fails (try_set (graph, "n", -1), INVALID_ARGUMENT, "*“n”*node 1 in “head”*");
  g_assert_cmpint (launch_and_take (exec, sum), ==, 2);
  g_assert_cmpint (run_and_take (graph, sum), ==, 2);
}

static void
test_number_property_warns (void)
{
  g_auto (Stepper) stepper = make_stepper ();

  g_test_expect_message ("Cug", G_LOG_LEVEL_WARNING, "*port “k”*");
  g_object_set (port_of (stepper.exec, "k"), "number", 1.5, NULL);
  g_test_expect_message ("Cug", G_LOG_LEVEL_WARNING, "*port “x”*");
  g_object_set (port_of (stepper.exec, "x"), "number", 1.0, NULL);
  g_test_assert_expected_messages ();
}

static void
test_memory_out_of_a_kernels_reach (void)
{
  static int host;
  g_autoptr (CugBuffer) pageable = wrap_host (&host);

  assert_invalid ("y", pageable, "");
}

static void
test_closed_memory (void)
{
  g_autoptr (CugBuffer) closed = new_number (0);

  cug_buffer_close (closed);
  assert_value_refused ("y", CUG_ARG (closed), CUG_CUDA_ERROR_CLOSED, "closed");
}

static void
test_read_only_output (void)
{
  g_autoptr (CugBuffer) number = new_number (0), fixed = wrap_read_only (number);

  assert_invalid ("y", fixed, "read-only");
}

static void
test_read_only_input_that_a_node_writes (void)
{
  g_autoptr (CugBuffer) log = new_number (0), number = new_number (0),
                        fixed = wrap_read_only (number);
  g_autoptr (CugGraph) graph = new_append_graph (log, 7);
  g_autoptr (CugGraphExec) exec = NULL;

  add_input (graph, "log", log);
  exec = instantiate (graph, IN_PLACE);
  assert_fails (try_set (exec, "log", fixed), INVALID_ARGUMENT, "*“log”*read-only*");
  assert_fails (try_set (graph, "log", fixed), INVALID_ARGUMENT, "*“log”*read-only*");
  g_assert_cmpint (launch_and_take (exec, log), ==, 7);
}

static void
test_temporary_as_a_value (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) temporary = new_temporary (graph, 4);

  assert_invalid ("y", temporary, "temporary");
}

static void
test_wrong_type_shape_or_strides (void)
{
  g_autoptr (CugBuffer) x = test_allocate_filled (24, 1), y = test_allocate_filled (24, 0),
                        other = test_allocate_filled (48, 2);
  g_autoptr (CugBuffer) odd = slice_of (other, 2, 24);
  g_autoptr (CugStridedView) matrix = new_matrix (x, CUG_DATA_TYPE_INT32, 2, 3, 3, 1);
  g_autoptr (CugStridedView) floats = new_matrix (other, CUG_DATA_TYPE_FLOAT32, 2, 3, 3, 1);
  g_autoptr (CugStridedView) tall = new_matrix (other, CUG_DATA_TYPE_INT32, 3, 2, 2, 1);
  g_autoptr (CugStridedView) columns = new_matrix (other, CUG_DATA_TYPE_INT32, 2, 3, 1, 2);
  g_autoptr (CugStridedView) gaps = new_matrix (other, CUG_DATA_TYPE_INT32, 2, 2, 4, 1);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  add_input (graph, "x", matrix);
  add_output (graph, "y", y);
  assert_ok (cug_graph_add_memcpy (graph, ROOT, y, x, -1, &error));
  exec = instantiate (graph, IN_PLACE);
  assert_fails (try_set (exec, "x", floats), INVALID_ARGUMENT, "*“x”*int32*not of float32*");
  assert_fails (try_set (exec, "x", tall), INVALID_ARGUMENT, "*“x”*[2][3]*not of*[3][2]*");
  assert_fails (try_set (exec, "x", columns), INVALID_ARGUMENT, "*“x”*12, 4 bytes*4, 8 bytes");
  assert_fails (try_set (exec, "x", odd), INVALID_ARGUMENT, "*“x”*misaligned*");
  assert_fails (try_set (exec, "y", gaps), INVALID_ARGUMENT, "*“y”*contiguous*");
  test_launch (exec);
  test_assert_bytes (y, 0, 24, 1);
}

static void
test_operand_with_bytes_beside_the_port (void)
{
  g_autoptr (CugBuffer) whole = test_allocate (8), half = slice_of (whole, 0, 4);
  g_autoptr (CugGraph) graph = new_graph ();

  assert_ok (cug_graph_add_memset (graph, ROOT, whole, 1, 4, &error));
  add_output (graph, "half", half);
  assert_fails (cug_graph_instantiate (graph, IN_PLACE, &error), INVALID_ARGUMENT,
                "*node 0*port “half” and others*");
}

static void
test_number_port_that_the_root_lacks (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) child = new_step_graph (x, y), parent = new_graph ();

  assert_ok (cug_graph_add_child_graph (parent, ROOT, child, &error));
  assert_fails (cug_graph_instantiate (parent, IN_PLACE, &error), INVALID_ARGUMENT,
                "*port “k”*lacks*");
  add_input (parent, "k", 5);
  g_assert_cmpint (run_and_take (parent, y), ==, 15);
}

static void
test_number_port_for_a_pointer (void)
{
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugKernel) step = get_kernel ("step");
  CugPort *k = port_of (stepper.graph, "k");

  assert_fails (cug_graph_add_kernel (stepper.graph, ROOT, step, ONE_THREAD,
                                      CUG_ARGS (k, stepper.y, 1), &error),
                INVALID_ARGUMENT, "*port “k”*");
}

static void
test_update_needs_the_same_ports (void)
{
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugGraph) fewer = new_graph (), more = new_step_graph (stepper.x, stepper.y);

  add_step (fewer, stepper.x, stepper.y, 2);
  add_input (fewer, "k", 2);
  add_input (fewer, "x", stepper.x);
  assert_fails (cug_graph_exec_update (stepper.exec, fewer, &error), UPDATE_REFUSED, "*port “y”*");
  add_input (fewer, "y", stepper.y);
  assert_fails (cug_graph_exec_update (stepper.exec, fewer, &error), UPDATE_REFUSED,
                "*port “y”*kind*");
  add_input (more, "z", 2);
  assert_fails (cug_graph_exec_update (stepper.exec, more, &error), UPDATE_REFUSED, "*port “z”*");
}

static void
test_port_of_a_closed_owner (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugPort) defined = g_object_ref (port_of (graph, "x")),
                      own = g_object_ref (port_of (exec, "x"));

  g_clear_object (&exec);
  cug_graph_close (graph);
  assert_fails (cug_port_set_buffer (own, x, &error), CLOSED, "*“x”*closed*");
  assert_fails (cug_port_set_buffer (defined, x, &error), CLOSED, "*“x”*closed*");
  g_assert_null (cug_port_get_buffer (own));
  g_assert_cmpstr (cug_port_get_name (own), ==, "x");
}

static void
test_launch_with_on_a_closed_stream_sets_none (void)
{
  g_auto (Stepper) stepper = make_stepper ();
  g_autoptr (CugStream) stream = test_new_stream ();

  cug_stream_close (stream);
  assert_fails (
      cug_graph_exec_launch_with (stepper.exec, stream, CUG_NAMES ("k"), CUG_ARGS (5), &error),
      CLOSED, "*");
}

static void
test_port_on_a_child (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) child = new_append_graph (log, 1), parent = new_graph ();
  CugChildGraphNode *node = checked (cug_graph_add_child_graph (parent, ROOT, child, &error));
  g_autoptr (CugGraph) embedded = cug_child_graph_node_get_graph (node);

  assert_fails (cug_graph_add_input (embedded, "k", CUG_ARG (1), &error), INVALID_ARGUMENT,
                "*“k”*outermost*");
}

static void
test_rebind_of_part_of_a_port (void)
{
  g_autoptr (CugBuffer) whole = test_allocate_filled (8, 0), other = new_number (0);
  g_autoptr (CugBuffer) low = slice_of (whole, 0, 4), high = slice_of (whole, 4, 4);
  g_autoptr (CugGraph) graph = new_append_graph (low, 1);
  g_autoptr (CugGraphExec) exec = NULL;

  add_step (graph, low, high, 1);
  add_output (graph, "all", whole);
  exec = instantiate (graph, IN_PLACE);
  assert_fails (cug_graph_exec_rebind (exec, CUG_BUFFERS (high), CUG_BUFFERS (other), &error),
                INVALID_ARGUMENT, "*“all”*all of a port*");
  g_assert_cmpint (launch_and_take (exec, high), ==, 2);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/port-refusals/unknown-name-lists-the-known",
                   test_unknown_name_lists_the_known);
  g_test_add_func ("/port-refusals/name-used-twice", test_name_used_twice);
  g_test_add_func ("/port-refusals/more-names-than-values", test_more_names_than_values);
  g_test_add_func ("/port-refusals/bad-new-ports", test_bad_new_ports);
  g_test_add_func ("/port-refusals/wrong-size", test_wrong_size);
  g_test_add_func ("/port-refusals/wrong-kind-of-value", test_wrong_kind_of_value);
  g_test_add_func ("/port-refusals/number-that-does-not-fit", test_number_that_does_not_fit);
  g_test_add_func ("/port-refusals/number-that-only-a-later-user-refuses",
                   test_number_that_only_a_later_user_refuses);
  g_test_add_func ("/port-refusals/number-property-warns", test_number_property_warns);
  g_test_add_func ("/port-refusals/memory-out-of-a-kernels-reach",
                   test_memory_out_of_a_kernels_reach);
  g_test_add_func ("/port-refusals/closed-memory", test_closed_memory);
  g_test_add_func ("/port-refusals/read-only-output", test_read_only_output);
  g_test_add_func ("/port-refusals/read-only-input-that-a-node-writes",
                   test_read_only_input_that_a_node_writes);
  g_test_add_func ("/port-refusals/temporary-as-a-value", test_temporary_as_a_value);
  g_test_add_func ("/port-refusals/wrong-type-shape-or-strides", test_wrong_type_shape_or_strides);
  g_test_add_func ("/port-refusals/operand-with-bytes-beside-the-port",
                   test_operand_with_bytes_beside_the_port);
  g_test_add_func ("/port-refusals/number-port-that-the-root-lacks",
                   test_number_port_that_the_root_lacks);
  g_test_add_func ("/port-refusals/number-port-for-a-pointer", test_number_port_for_a_pointer);
  g_test_add_func ("/port-refusals/update-needs-the-same-ports", test_update_needs_the_same_ports);
  g_test_add_func ("/port-refusals/port-of-a-closed-owner", test_port_of_a_closed_owner);
  g_test_add_func ("/port-refusals/launch-with-on-a-closed-stream-sets-none",
                   test_launch_with_on_a_closed_stream_sets_none);
  g_test_add_func ("/port-refusals/port-on-a-child", test_port_on_a_child);
  g_test_add_func ("/port-refusals/rebind-of-part-of-a-port", test_rebind_of_part_of_a_port);

  return g_test_run ();
}
