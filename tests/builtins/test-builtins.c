/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#define GUARD 0xee
#define GIBIBYTE ((guint64) 1 << 30)

typedef struct
{
  guint blocks, threads;
} Shape;

static const Shape shapes[] = { { 1, 1 }, { 3, 5 }, { 64, 256 } };

/* Byte i of the pattern is 0x10 + i. */
static guint64 pattern_low = 0x1716151413121110;
static guint64 pattern_high = 0x1f1e1d1c1b1a1918;

static CUfunction
get_builtin (Fixture *fixture, CugBuiltin builtin)
{
  static CUmodule modules[CUG_N_BUILTINS];
  const CugBuiltinKernel *kernel = &fixture->backend->builtins[builtin];
  CUfunction function;

  if (modules[builtin] == NULL)
    assert_success (
        fixture->driver->ModuleLoadDataEx (&modules[builtin], kernel->image, 0, NULL, NULL));

  assert_success (fixture->driver->ModuleGetFunction (&function, modules[builtin], kernel->name));
  return function;
}

static void
launch (Fixture *fixture, CugBuiltin builtin, Shape shape, void **parameters)
{
  assert_success (fixture->driver->LaunchKernel (get_builtin (fixture, builtin), shape.blocks, 1, 1,
                                                 shape.threads, 1, 1, 0, fixture->stream,
                                                 parameters, NULL));
}

static void
fill (Fixture *fixture, Shape shape, guint64 address, guint64 size)
{
  void *parameters[] = { &address, &size, &pattern_low, &pattern_high };

  launch (fixture, CUG_BUILTIN_FILL_VECTORS, shape, parameters);
}

static void
set_guards (Fixture *fixture, guint64 address, gsize size)
{
  assert_success (fixture->driver->MemsetD8Async (address, GUARD, size, fixture->stream));
}

/* Checks the @length bytes at @window, given that the @size bytes at @start were filled. */
static void
assert_filled (Fixture *fixture, guint64 window, gsize length, guint64 start, guint64 size)
{
  g_autofree guint8 *expected = g_malloc (length);

  for (guint64 address = window; address < window + length; address++)
    expected[address - window] =
        address >= start && address < start + size ? 0x10 + address % 16 : GUARD;

  fixture_assert_memory (fixture, window, expected, length);
}

static void
test_fill_heads_and_tails (Fixture *fixture, gconstpointer data)
{
  static const gsize sizes[] = { 0, 1, 2, 7, 15, 16, 17, 30, 31, 32, 33, 48, 1000, 4099 };
  const gsize length = 4200;
  guint64 memory = fixture_allocate (fixture, length);

  for (gsize shape = 0; shape < G_N_ELEMENTS (shapes); shape++)
    for (gsize offset = 16; offset < 32; offset++)
      for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
        {
          set_guards (fixture, memory, length);
          fill (fixture, shapes[shape], memory + offset, sizes[i]);
          assert_filled (fixture, memory, length, memory + offset, sizes[i]);
        }
}

static gboolean
allocate_huge (Fixture *fixture, gsize size, guint64 *address)
{
  size_t available, total;

  assert_success (fixture->driver->MemGetInfo (&available, &total));
  if (available < size + GIBIBYTE)
    {
      g_test_skip ("The device lacks 5 GiB of free memory");
      return FALSE;
    }

  *address = fixture_allocate (fixture, size);
  set_guards (fixture, *address, size);
  return TRUE;
}

static void
test_fill_beyond_4_gib (Fixture *fixture, gconstpointer data)
{
  const guint64 size = 4 * GIBIBYTE + 1001;
  const Shape one_store_a_thread = { size / 16 / 256 + 1, 256 };
  guint64 memory;

  if (!allocate_huge (fixture, size + 4096, &memory))
    return;

  fill (fixture, one_store_a_thread, memory + 3, size);
  assert_filled (fixture, memory, 4096, memory + 3, size);
  assert_filled (fixture, memory + 2 * GIBIBYTE - 2048, 4096, memory + 3, size);
  assert_filled (fixture, memory + 4 * GIBIBYTE - 2048, 4096, memory + 3, size);
}

/* Lays the dimensions out in a random order, with random gaps and directions. Returns the size of
 * the memory that this needs, and in @origin where the first unit is. */
static gsize
choose_strides (GRand *random, const CugStridedCopy *copy, gint64 *strides, gint64 *origin)
{
  const guint first = g_rand_int_range (random, 0, CUG_STRIDED_COPY_DIMENSIONS);
  gint64 size = copy->unit;

  *origin = 0;
  for (guint i = 0; i < copy->n_dimensions; i++)
    {
      const guint dimension = (first + i) % copy->n_dimensions;
      const gint64 extent = (gint64) copy->shape[dimension];
      const gboolean backwards = g_rand_boolean (random);

      strides[dimension] = backwards ? -size : size;
      *origin += backwards ? size * (extent - 1) : 0;
      size = size * extent + (gint64) copy->unit * g_rand_int_range (random, 0, 2);
    }

  return size;
}

static void
copy_on_host (const CugStridedCopy *copy, guint dimension, guint8 *to, const guint8 *from)
{
  if (dimension == copy->n_dimensions)
    memcpy (to, from, copy->unit);
  else
    for (gint64 i = 0; i < (gint64) copy->shape[dimension]; i++)
      copy_on_host (copy, dimension + 1, to + i * copy->destination_strides[dimension],
                    from + i * copy->source_strides[dimension]);
}

static guint8 *
make_noise (GRand *random, gsize size)
{
  guint8 *bytes = g_malloc (size);

  for (gsize i = 0; i < size; i++)
    bytes[i] = g_rand_int (random);

  return bytes;
}

static void
check_random_copy (Fixture *fixture, GRand *random, guint unit, guint n_dimensions)
{
  CugStridedCopy copy = { .count = 1, .unit = unit, .n_dimensions = n_dimensions };
  g_autofree guint8 *source = NULL;
  g_autofree guint8 *expected = NULL;
  gint64 source_origin, origin;
  gsize source_size, size;
  guint64 memory;

  for (guint i = 0; i < n_dimensions; i++)
    {
      copy.shape[i] = g_rand_int_range (random, 1, n_dimensions > 3 ? 4 : 20);
      copy.count *= copy.shape[i];
    }

  source_size = choose_strides (random, &copy, copy.source_strides, &source_origin);
  size = choose_strides (random, &copy, copy.destination_strides, &origin);
  source = make_noise (random, source_size);
  expected = make_noise (random, size);
  memory = fixture_upload (fixture, expected, size);
  copy.source = fixture_upload (fixture, source, source_size) + source_origin;
  copy.destination = memory + origin;

  launch (fixture, CUG_BUILTIN_COPY_STRIDED, shapes[n_dimensions % G_N_ELEMENTS (shapes)],
          (void *[]){ &copy });
  copy_on_host (&copy, 0, expected + origin, source + source_origin);
  fixture_assert_memory (fixture, memory, expected, size);
}

static void
test_copy_any_layout (Fixture *fixture, gconstpointer data)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint unit = 1; unit <= 16; unit *= 2)
    for (guint n_dimensions = 0; n_dimensions <= CUG_STRIDED_COPY_DIMENSIONS; n_dimensions++)
      check_random_copy (fixture, random, unit, n_dimensions);
}

static void
test_copy_from_value (Fixture *fixture, gconstpointer data)
{
  for (guint unit = 1; unit <= 16; unit *= 2)
    {
      guint8 expected[5][80];
      CugStridedCopy copy = {
        .count = 5 * 64 / unit,
        .unit = unit,
        .n_dimensions = 2,
        .shape = { 5, 64 / unit },
        .destination_strides = { sizeof expected[0], unit },
        .source_strides = { 0, unit },
      };

      for (gsize i = 0; i < sizeof copy.value; i++)
        copy.value[i] = 0x80 + i;
      memset (expected, GUARD, sizeof expected);
      copy.destination = fixture_upload (fixture, expected, sizeof expected);
      for (gsize i = 0; i < G_N_ELEMENTS (expected); i++)
        memcpy (expected[i], copy.value, sizeof copy.value);

      launch (fixture, CUG_BUILTIN_COPY_STRIDED, shapes[1], (void *[]){ &copy });
      fixture_assert_memory (fixture, copy.destination, expected, sizeof expected);
    }
}

static void
test_copy_beyond_32_bit_count (Fixture *fixture, gconstpointer data)
{
  const guint64 count = 4 * GIBIBYTE + 1024;
  CugStridedCopy copy = {
    .count = count,
    .unit = 1,
    .n_dimensions = 2,
    .shape = { count / 16, 16 },
    .destination_strides = { 16, 1 },
    .source_strides = { 0, 1 },
  };

  if (!allocate_huge (fixture, count + 4096, &copy.destination))
    return;

  memcpy (copy.value, (guint64[]){ pattern_low, pattern_high }, 16);
  launch (fixture, CUG_BUILTIN_COPY_STRIDED, (Shape){ 4096, 256 }, (void *[]){ &copy });
  assert_filled (fixture, copy.destination + 4 * GIBIBYTE - 2048, 4096, copy.destination, count);
}

static CUgraphNode
add_kernel (Fixture *fixture, CUgraph graph, CugBuiltin builtin, void **parameters)
{
  CUgraphNodeParams description;
  CUgraphNode node;

  /* The driver wants all of the union cleared, which an initialiser does not promise. */
  memset (&description, 0, sizeof description);
  description.type = CU_GRAPH_NODE_TYPE_KERNEL;
  description.kernel.func = get_builtin (fixture, builtin);
  description.kernel.gridDimX = description.kernel.blockDimX = 2;
  description.kernel.gridDimY = description.kernel.blockDimY = 1;
  description.kernel.gridDimZ = description.kernel.blockDimZ = 1;
  description.kernel.kernelParams = parameters;
  assert_success (fixture->driver->GraphAddNode (&node, graph, NULL, NULL, 0, &description));
  return node;
}

/* The handle's default is the opposite of @taken, so only the kernel can make this pass. */
static void
check_branch (Fixture *fixture, guint64 address, guint32 value, gboolean taken)
{
  const CugDriver *driver = fixture->driver;
  guint64 size = 16;
  guint64 memory = fixture_allocate (fixture, size);
  CUgraphConditionalHandle handle;
  CUgraphNodeParams branch;
  CUgraphNode setter, node;
  CUgraph graph;

  assert_success (driver->GraphCreate (&graph, 0));
  assert_success (driver->GraphConditionalHandleCreate (&handle, graph, fixture->context, !taken,
                                                        CU_GRAPH_COND_ASSIGN_DEFAULT));
  setter = add_kernel (fixture, graph, CUG_BUILTIN_SET_CONDITION,
                       (void *[]){ &handle, &address, &value });

  memset (&branch, 0, sizeof branch);
  branch.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  branch.conditional.handle = handle;
  branch.conditional.type = CU_GRAPH_COND_TYPE_IF;
  branch.conditional.size = 1;
  branch.conditional.ctx = fixture->context;
  assert_success (driver->GraphAddNode (&node, graph, &setter, NULL, 1, &branch));
  add_kernel (fixture, branch.conditional.phGraph_out[0], CUG_BUILTIN_FILL_VECTORS,
              (void *[]){ &memory, &size, &pattern_low, &pattern_high });

  set_guards (fixture, memory, size);
  fixture_run_graph (fixture, graph);
  assert_filled (fixture, memory, size, memory, taken ? size : 0);
}

static void
test_condition_from_value (Fixture *fixture, gconstpointer data)
{
  check_branch (fixture, 0, 0, FALSE);
  check_branch (fixture, 0, 1, TRUE);
}

static void
test_condition_from_memory (Fixture *fixture, gconstpointer data)
{
  const guint32 flags[] = { 0, 1U << 24 };
  guint64 memory = fixture_upload (fixture, flags, sizeof flags);

  check_branch (fixture, memory, 1, FALSE);
  check_branch (fixture, memory + sizeof flags[0], 0, TRUE);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  fixture_add_test ("/builtins/fill/heads-and-tails", NULL, test_fill_heads_and_tails);
  fixture_add_test ("/builtins/copy/any-layout", NULL, test_copy_any_layout);
  fixture_add_test ("/builtins/copy/from-value", NULL, test_copy_from_value);
  fixture_add_test ("/builtins/condition/from-value", NULL, test_condition_from_value);
  fixture_add_test ("/builtins/condition/from-memory", NULL, test_condition_from_memory);

  /* A moment for a GPU; the CPU device takes them with `-m slow`. */
  if (g_test_slow () || test_get_backend ()->kind == CUG_DEVICE_KIND_CUDA)
    {
      fixture_add_test ("/builtins/huge/fill", NULL, test_fill_beyond_4_gib);
      fixture_add_test ("/builtins/huge/copy", NULL, test_copy_beyond_32_bit_count);
    }

  return g_test_run ();
}
