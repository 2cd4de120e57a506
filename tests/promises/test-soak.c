/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#include <malloc.h>

/* A long loop that never collects keeps memory flat. CUG_SOAK_LAUNCHES says how long. */

/* Small, since the CPU device takes such blocks from the heap that is measured. */
#define SIZE 256

/* A program that runs ahead of the device without limit needs memory without limit. */
#define WAIT_EVERY 250

/* What a whole interval's launches may have pending, which does not grow with their number. */
#define HOST_SLACK (WAIT_EVERY * 2048)
#define DEVICE_SLACK (32 << 20)

static const char source[] =
    "__global__ void add (unsigned *sum, const unsigned *step) { *sum += *step; }\n";

/* A sanitizer has its own heap, and checks for leaks itself. */
static gsize
get_host_bytes (void)
{
  struct mallinfo2 heap = mallinfo2 ();

  return heap.uordblks + heap.hblkhd;
}

static void
test_updates_with_fresh_buffers (void)
{
  guint64 count = MAX (get_setting ("CUG_SOAK_LAUNCHES", 20000), 8 * WAIT_EVERY);
  g_autoptr (CugMemoryResource) pool = cug_device_get_memory_resource (test_get_device ());
  g_autoptr (CugKernel) add = test_get_kernel (source, "add");
  g_autoptr (CugBuffer) sum = test_allocate_filled (sizeof (guint32), 0);
  g_autoptr (CugBuffer) first = test_allocate (SIZE);
  g_autoptr (CugStream) producer = test_new_stream ();
  g_autoptr (CugStream) consumer = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  CugPoolMemoryResource *figures = CUG_POOL_MEMORY_RESOURCE (pool);
  guint64 host_bytes = 0, device_bytes = 0;
  guint32 expected = 0, total;
  CugKernelNode *node;
  CugNode *own;

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (node = cug_graph_add_kernel (graph, NULL, 0, add, CUG_LAUNCH_CONFIG (1, 1),
                                          CUG_ARGS (sum, first), &error));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  assert_ok (own = cug_graph_exec_get_node (exec, CUG_NODE (node), &error));

  for (guint64 i = 1; i <= count; i++)
    {
      g_autoptr (CugBuffer) step = NULL;

      assert_ok (step = cug_memory_resource_allocate (pool, SIZE, producer, &error));
      assert_ok (cug_buffer_fill (step, (guint32) i, 4, producer, &error));
      assert_ok (cug_stream_wait_stream (consumer, producer, &error));

      /* The three ways to update, in turn. */
      if (i % 3 == 0)
        assert_ok (cug_kernel_node_set_argument (CUG_KERNEL_NODE (own), 1, CUG_ARG (step), &error));
      else if (i % 3 == 1)
        {
          g_set_object (&first, step);
          assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (step), &error));
          assert_ok (cug_graph_exec_update (exec, graph, &error));
        }
      else
        assert_ok (cug_graph_exec_rebind (exec, &first, 1, &step, 1, &error));

      assert_ok (cug_graph_exec_launch (exec, consumer, &error));
      expected += i;
      if (i % WAIT_EVERY != 0)
        continue;

      assert_ok (cug_stream_synchronize (consumer, &error));
      if (i <= count / 4)
        {
          host_bytes = MAX (host_bytes, get_host_bytes ());
          device_bytes = cug_pool_memory_resource_get_reserved_bytes (figures);
        }
      g_assert_cmpuint (get_host_bytes (), <=, host_bytes + HOST_SLACK);
      g_assert_cmpuint (cug_pool_memory_resource_get_reserved_bytes (figures), <=,
                        device_bytes + DEVICE_SLACK);
    }

  assert_ok (cug_buffer_read_data (sum, &total, sizeof total, consumer, &error));
  g_assert_cmpuint (total, ==, expected);
  g_assert_cmpuint (cug_pool_memory_resource_get_peak_bytes (figures), <=, 3UL * WAIT_EVERY * SIZE);
  g_test_message ("The heap had %" G_GUINT64_FORMAT " bytes after a quarter, and has %zu",
                  host_bytes, get_host_bytes ());
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/soak/updates-with-fresh-buffers", test_updates_with_fresh_buffers);

  return g_test_run ();
}
