/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The shape of a launch, its limits, and what a kernel tells about itself. */

#include "fixture.h"

#define KIB 1024

/* clang-format off */
static const char source[] = SOURCE (
  __constant__ int weights[64];

  __global__ void shape (unsigned *out)
  {
    if (atomicAdd (&out[6], 1) > 0) return;
    out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
    out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
  }

  __global__ void __launch_bounds__ (128) bounded (int *out) { *out = weights[*out]; }

  __global__ void sum_shared (int *out, int n)
  {
    __shared__ int steps[256];
    extern __shared__ int values[];
    steps[threadIdx.x] = 1;
    __syncthreads ();
    for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = steps[i * 7 % 256];
    __syncthreads ();
    int sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += values[n - 1 - i];
    atomicAdd (out, sum);
  });

/* Each block takes the mark of the next one. */
static const char cooperative_source[] = "#include <cooperative_groups.h>\n" SOURCE (
  __global__ void rotate (int *marks, int *out)
  {
    if (threadIdx.x == 0) marks[blockIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid ().sync ();
    if (threadIdx.x == 0) out[blockIdx.x] = marks[(blockIdx.x + 1) % gridDim.x];
  });

static const char cluster_source[] = "#include <cooperative_groups.h>\n" SOURCE (
  __global__ void rotate (int *out)
  {
    __shared__ int mark;
    auto cluster = cooperative_groups::this_cluster ();
    mark = blockIdx.x + 1;
    cluster.sync ();
    out[blockIdx.x] = *cluster.map_shared_rank (&mark, (cluster.block_rank () + 1) % cluster.num_blocks ());
    cluster.sync ();
  });
/* clang-format on */

static void
test_three_dimensions (gconstpointer route)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "shape");
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new_3d (2, 3, 4, 5, 6, 7);
  const guint expected[] = { 2, 3, 4, 5, 6, 7, 2 * 3 * 4 * 5 * 6 * 7 };
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof expected, 0);
  guint seen[G_N_ELEMENTS (expected)];

  assert_ok (test_deliver (GPOINTER_TO_UINT (route),
                           &(TestLaunch){ kernel, config, CUG_ARGS (out) },
                           &(TestLaunch){ kernel, ONE_THREAD, CUG_ARGS (out) }, &error));
  test_read (out, seen, sizeof seen);
  g_assert_cmpmem (seen, sizeof seen, expected, sizeof expected);
}

static void
test_config_for_elements (void)
{
  static const guint64 cases[][2] = {
    { 0, 1 }, { 1, 1 }, { 256, 1 }, { 257, 2 }, { 1ULL << 38, 1 << 30 }
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (CugLaunchConfig) config = cug_launch_config_new_for_elements (cases[i][0]);

      g_assert_cmpuint (config->grid_x, ==, cases[i][1]);
      g_assert_cmpuint (config->block_x, ==, 256);
    }
}

static void
assert_config_refused (gconstpointer route, CugLaunchConfig *taken_config, const char *pattern)
{
  g_autoptr (CugLaunchConfig) config = taken_config;
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "shape");
  g_autoptr (CugBuffer) out = test_allocate_filled (28, 0);

  assert_fails (test_deliver (GPOINTER_TO_UINT (route),
                              &(TestLaunch){ kernel, config, CUG_ARGS (out) },
                              &(TestLaunch){ kernel, ONE_THREAD, CUG_ARGS (out) }, &error),
                INVALID_ARGUMENT, pattern);
  test_assert_bytes (out, 0, 28, 0);
}

static void
test_limits (gconstpointer route)
{
  CugLaunchConfig *greedy = cug_launch_config_new (1, 1);
  guint x, y, z;

  assert_config_refused (route, cug_launch_config_new (0, 1), "*grid's x*not 0*");
  assert_config_refused (route, cug_launch_config_new (1, 0), "*block's x*not 0*");
  assert_config_refused (route, cug_launch_config_new_3d (1, 1, 1, 32, 32, 2), "*1024*not 2048*");
  assert_config_refused (route, cug_launch_config_new_3d (1, 1, 1, 1 << 16, 1 << 16, 1),
                         "*block's x*");
  assert_config_refused (route, cug_launch_config_new_for_elements (G_MAXUINT64), "*grid's x*");
  assert_config_refused (route, cug_launch_config_new_for_elements ((1ULL << 40) + 1),
                         "*grid's x*");

  cug_device_get_max_grid_size (test_get_device (), &x, &y, &z);
  assert_config_refused (route, cug_launch_config_new (x + 1, 1), "*grid's x*");
  assert_config_refused (route, cug_launch_config_new_3d (1, y + 1, 1, 1, 1, 1),
                         "*grid's y*65536*");
  assert_config_refused (route, cug_launch_config_new_3d (1, 1, z + 1, 1, 1, 1),
                         "*grid's z*65536*");

  cug_device_get_max_block_size (test_get_device (), &x, &y, &z);
  assert_config_refused (route, cug_launch_config_new (1, x + 1), "*block's x*1025*");
  assert_config_refused (route, cug_launch_config_new_3d (1, 1, 1, 1, 1, z + 1), "*block's z*65*");

  cug_launch_config_set_shared_memory (greedy, G_MAXUINT);
  assert_config_refused (route, greedy, "*shared memory*4294967295*");
}

/* A fresh program, so that no earlier launch has raised the kernel's limit. */
static void
test_large_shared_memory (gconstpointer route)
{
  g_autoptr (CugProgram) program = test_compile (source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "sum_shared");
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new (2, 256);
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);
  guint most = cug_device_get_max_shared_memory (test_get_device ()) -
               cug_kernel_get_static_shared_memory (kernel);
  const TestLaunch before = { kernel, CUG_LAUNCH_CONFIG (1, 256), CUG_ARGS (out, 0) };
  const TestLaunch launch = { kernel, config, CUG_ARGS (out, most / sizeof (int)) };

  g_assert_cmpuint (most, >, 48 * KIB);
  cug_launch_config_set_shared_memory (config, most + 1);
  assert_fails (test_deliver (GPOINTER_TO_UINT (route), &launch, &before, &error), INVALID_ARGUMENT,
                "*sum_shared*shared memory*");

  cug_launch_config_set_shared_memory (config, most);
  assert_ok (test_deliver (GPOINTER_TO_UINT (route), &launch, &before, &error));
  g_assert_cmpint (test_read_int (out), ==, 2 * (most / sizeof (int)));
}

static void
assert_marks (CugBuffer *out, const int *expected, gsize size)
{
  g_autofree int *seen = g_malloc (size);

  test_read (out, seen, size);
  g_assert_cmpmem (seen, size, expected, size);
}

static void
test_cooperative (gconstpointer route)
{
  static const int expected[] = { 2, 3, 4, 1 };
  g_autoptr (CugKernel) kernel = NULL;
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new (4, 64);
  g_autoptr (CugBuffer) marks = test_allocate_filled (sizeof expected, 0);
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof expected, 0);
  CugLaunchConfig small;
  TestLaunch launch = { NULL, config, CUG_ARGS (marks, out) };
  TestLaunch before = { NULL, &small, CUG_ARGS (out, marks) };

  require_feature (COOPERATIVE_LAUNCH);
  launch.kernel = before.kernel = kernel = test_get_kernel (cooperative_source, "rotate");
  cug_launch_config_set_cooperative (config, TRUE);
  small = *config;
  small.grid_x = 2;

  assert_ok (test_deliver (GPOINTER_TO_UINT (route), &launch, &before, &error));
  assert_marks (out, expected, sizeof expected);

  config->grid_x = cug_kernel_get_occupancy (kernel, 64, 0, NULL) *
                       cug_device_get_multiprocessor_count (test_get_device ()) +
                   1;
  assert_fails (test_deliver (GPOINTER_TO_UINT (route), &launch, &before, &error), INVALID_ARGUMENT,
                "*cooperative*rotate*");
}

static CugLaunchConfig *
new_clustered (guint grid, guint x, guint y)
{
  CugLaunchConfig *config = cug_launch_config_new (grid, 1);

  cug_launch_config_set_cluster (config, x, y, 1);
  return config;
}

static void
test_clusters (gconstpointer route)
{
  static const int expected[] = { 2, 3, 4, 1, 6, 7, 8, 5 };
  g_autoptr (CugKernel) kernel = NULL;
  g_autoptr (CugLaunchConfig) config = new_clustered (8, 4, 1);
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof expected, 0);
  g_autoptr (CugBuffer) other = test_allocate (sizeof expected);

  require_feature (CLUSTERS);
  kernel = test_get_kernel (cluster_source, "rotate");
  assert_ok (test_deliver (GPOINTER_TO_UINT (route),
                           &(TestLaunch){ kernel, config, CUG_ARGS (out) },
                           &(TestLaunch){ kernel, config, CUG_ARGS (other) }, &error));
  assert_marks (out, expected, sizeof expected);

  assert_config_refused (route, new_clustered (8, 3, 1), "*do not divide*");
  assert_config_refused (route, new_clustered (8, 2, 0), "*do not divide*");
  assert_config_refused (route, new_clustered (64, 64, 1), "*cluster*64*");
}

static void
test_clusters_need_the_feature (void)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "shape");
  g_autoptr (CugLaunchConfig) config = new_clustered (4, 2, 1);
  g_autoptr (CugBuffer) out = test_allocate_filled (28, 0);
  const TestLaunch launch = { kernel, config, CUG_ARGS (out) };

  if (cug_device_has_feature (test_get_device (), CUG_FEATURE_CLUSTERS))
    assert_ok (test_deliver (TEST_ROUTE_STREAM, &launch, NULL, &error));
  else
    assert_fails (test_deliver (TEST_ROUTE_STREAM, &launch, NULL, &error), NOT_SUPPORTED,
                  "*clusters*");
}

static void
test_attributes (void)
{
  g_autoptr (CugKernel) shared = test_get_kernel (source, "sum_shared");
  g_autoptr (CugKernel) bounded = test_get_kernel (source, "bounded");
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);
  const TestLaunch too_wide = { bounded, CUG_LAUNCH_CONFIG (1, 129), CUG_ARGS (out) };
  gboolean on_gpu = cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA;
  guint limit;

  g_assert_cmpuint (cug_kernel_get_static_shared_memory (shared), ==, 256 * sizeof (int));
  g_assert_cmpuint (cug_kernel_get_static_shared_memory (bounded), ==, 0);
  g_assert_cmpuint (cug_kernel_get_max_threads_per_block (shared), ==, 1024);
  g_assert_cmpuint (cug_kernel_get_local_memory (bounded), ==, 0);
  g_assert_cmpuint (cug_kernel_get_register_count (shared), >, 0);
  g_assert_cmpuint (cug_kernel_get_constant_memory (bounded), ==, on_gpu ? 64 * sizeof (int) : 0);

  g_object_get (bounded, "max-threads-per-block", &limit, NULL);
  g_assert_cmpuint (limit, ==, 128);
  assert_fails (test_deliver (TEST_ROUTE_STREAM, &too_wide, NULL, &error), INVALID_ARGUMENT,
                "*bounded*128*129*");
}

static void
test_occupancy (void)
{
  g_autoptr (CugProgram) program = test_compile (source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "sum_shared");
  int light, heavy;

  assert_ok ((light = cug_kernel_get_occupancy (kernel, 64, 0, &error)) > 0);
  assert_ok ((heavy = cug_kernel_get_occupancy (kernel, 64, 60 * KIB, &error)) > 0);
  g_assert_cmpint (heavy, <, light);

  assert_fails (cug_kernel_get_occupancy (kernel, 0, 0, &error) != -1, INVALID_ARGUMENT, "*not 0*");
  assert_fails (cug_kernel_get_occupancy (kernel, 1025, 0, &error) != -1, INVALID_ARGUMENT,
                "*not 1025*");
  assert_fails (cug_kernel_get_occupancy (kernel, 64, KIB * KIB, &error) != -1, INVALID_ARGUMENT,
                "*shared memory*");
}

static void
test_suggested_config (void)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "shape");
  g_autoptr (CugBuffer) out = test_allocate_filled (28, 0);
  g_autoptr (CugBuffer) count = slice_of (out, 24, 4);
  g_autoptr (CugLaunchConfig) config = NULL;

  assert_ok (config = cug_kernel_suggest_config (kernel, 512, &error));
  g_assert_cmpuint (config->shared_memory, ==, 512);
  g_assert_cmpuint (config->grid_x, >=, cug_device_get_multiprocessor_count (test_get_device ()));

  assert_ok (test_deliver (TEST_ROUTE_STREAM, &(TestLaunch){ kernel, config, CUG_ARGS (out) }, NULL,
                           &error));
  g_assert_cmpint (test_read_int (count), ==, config->grid_x * config->block_x);
}

static void
test_other_device (void)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "shape");
  g_autoptr (CugMemoryResource) memory = NULL;
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugBuffer) remote = NULL;
  CugDevice *other;

  assert_ok (other = cug_device_lookup ("cpu:1", &error));
  assert_ok (stream = cug_stream_new (other, &error));
  memory = cug_device_get_memory_resource (other);
  assert_ok (remote = cug_memory_resource_allocate (memory, 28, stream, &error));

  assert_fails (cug_kernel_launch (kernel, stream, ONE_THREAD, CUG_ARGS (remote), &error),
                INVALID_ARGUMENT, "*shape*another device*");
  assert_fails (test_deliver (TEST_ROUTE_STREAM,
                              &(TestLaunch){ kernel, ONE_THREAD, CUG_ARGS (remote) }, NULL, &error),
                INVALID_ARGUMENT, "*Parameter 0*device*");
}

int
main (int argc, char **argv)
{
  g_setenv ("CUG_CPU_DEVICES", "2", TRUE);
  test_init (&argc, &argv);

  test_add_for_routes ("/launch/three-dimensions", test_three_dimensions);
  test_add_for_routes ("/launch/limits", test_limits);
  test_add_for_routes ("/launch/large-shared-memory", test_large_shared_memory);
  test_add_for_routes ("/launch/cooperative", test_cooperative);
  test_add_for_routes ("/launch/clusters", test_clusters);
  g_test_add_func ("/launch/clusters-need-the-feature", test_clusters_need_the_feature);
  g_test_add_func ("/launch/config-for-elements", test_config_for_elements);
  g_test_add_func ("/launch/other-device", test_other_device);
  g_test_add_func ("/kernel/attributes", test_attributes);
  g_test_add_func ("/kernel/occupancy", test_occupancy);
  g_test_add_func ("/kernel/suggested-config", test_suggested_config);

  return g_test_run ();
}
