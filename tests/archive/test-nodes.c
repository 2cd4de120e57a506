/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each kind of node does after loading what it did before. */

#include "archive/fixture.h"

static CugGraph *
build_step (void)
{
  g_autoptr (CugBuffer) x = new_number (40), y = new_number (0);

  return new_step_graph (x, y);
}

static void
check_step (CugGraph *graph)
{
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);
  g_autoptr (CugBuffer) x = new_number (100);

  test_launch (exec);
  g_assert_cmpint (read_port (exec, "y"), ==, 41);

  set_port (exec, "x", x);
  set_port (exec, "k", 7);
  test_launch (exec);
  g_assert_cmpint (read_port (exec, "y"), ==, 107);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_portable_round_trip ("/archive/nodes/kernel", build_step, check_step);

  return g_test_run ();
}
