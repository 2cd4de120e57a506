/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Kernels in the styles of public CUDA code must give the same results on both devices. A GPU's are
 * compared with the CPU device's, number by number. Everywhere, they are compared with a digest
 * that an NVIDIA H200 gave; a verbose run prints the digests. */

#include <math.h>

#include "driver/signature/cug-source-text-private.h"
#include "fixture.h"

#define N_VALUES 4096

#define EXACT 1e-13
#define CLOSE 2e-5

extern const CugHeaders test_styles;

/* Each kernel reads N_VALUES numbers from -1 to 1, and writes at most as many. */
typedef struct
{
  const char *file;
  const char *kernel;
  guint grid[2];
  guint block[2];
  double tolerance; /* relative to the size of the results */
  double digest;
} Style;

/* clang-format off */
static const Style styles[] = {
  { "simulation", "gravity", { 4, 1 }, { 64, 1 }, CLOSE, -41.4783967002295 },
  { "simulation", "heat", { 4, 4 }, { 16, 16 }, CLOSE, -21.5839640552455 },
  { "simulation", "lattice_boltzmann", { 1, 1 }, { 256, 1 }, CLOSE, 343.756803942408 },
  { "simulation", "monte_carlo", { 4, 1 }, { 128, 1 }, EXACT, 29615.625 },
  { "simulation", "option_prices", { 4, 1 }, { 256, 1 }, CLOSE, 4863.75792660535 },
  { "simulation", "wave_function", { 1, 1 }, { 512, 1 }, CLOSE, 0.251407379751072 },
  { "simulation", "pair_energy", { 1, 1 }, { 128, 1 }, CLOSE, 170.411895751953 },
  { "simulation", "game_of_life", { 1, 1 }, { 16, 16 }, EXACT, 513.0390625 },
  { "simulation", "count_survivors", { 1, 1 }, { 128, 1 }, EXACT, 90758.359375 },
  { "imaging", "sobel", { 4, 4 }, { 16, 16 }, CLOSE, 4670.21471413109 },
  { "imaging", "median", { 4, 4 }, { 16, 16 }, EXACT, 1811.22513346747 },
  { "imaging", "bilateral", { 4, 4 }, { 16, 16 }, CLOSE, 1813.82902390556 },
  { "imaging", "rotate", { 4, 4 }, { 16, 16 }, CLOSE, 1797.0603438485 },
  { "imaging", "histogram", { 4, 1 }, { 128, 1 }, EXACT, 3659.171875 },
  { "imaging", "block_match", { 1, 1 }, { 256, 1 }, EXACT, 468931.8203125 },
  { "imaging", "integral_rows", { 1, 1 }, { 256, 1 }, EXACT, 7510.2734375 },
  { "imaging", "cosine_transform", { 4, 4 }, { 16, 16 }, CLOSE, -27.0254361672239 },
  { "linear-algebra", "dot_product", { 8, 1 }, { 256, 1 }, CLOSE, -2.87393163517118 },
  { "linear-algebra", "tiled_product", { 4, 4 }, { 16, 16 }, CLOSE, -172.11012795593 },
  { "linear-algebra", "tensor_product", { 1, 1 }, { 32, 1 }, CLOSE, 121.362173763802 },
  { "linear-algebra", "sparse_rows", { 8, 1 }, { 128, 1 }, CLOSE, 607.186299544759 },
  { "linear-algebra", "find_pivot", { 4, 1 }, { 32, 1 }, EXACT, 1922.8828125 },
  { "linear-algebra", "cholesky", { 1, 1 }, { 16, 16 }, CLOSE, 77.6963730185184 },
  { "linear-algebra", "bitonic_sort", { 1, 1 }, { 512, 1 }, EXACT, 26.0933543937281 },
  { "linear-algebra", "last_block_sums", { 16, 1 }, { 32, 1 }, CLOSE, 40.9090706631541 },
  { "language-models", "softmax", { 40, 1 }, { 32, 1 }, CLOSE, 35.8404271394611 },
  { "language-models", "layer_norm", { 8, 1 }, { 128, 1 }, CLOSE, -9.64214271843252 },
  { "language-models", "residual_in_bfloat16", { 1, 1 }, { 512, 1 }, EXACT, 338.73596996069 },
  { "language-models", "gelu", { 1, 1 }, { 1024, 1 }, CLOSE, 627.94088945652 },
  { "language-models", "rotary_embedding", { 16, 1 }, { 32, 1 }, CLOSE, 7.05524042889806 },
  { "language-models", "attention", { 1, 1 }, { 64, 1 }, CLOSE, 13.4621930328829 },
  { "language-models", "quantized_dot", { 1, 1 }, { 256, 1 }, EXACT, 170456.696460113 },
  { "language-models", "cache_in_float8", { 1, 1 }, { 256, 1 }, EXACT, 578742.435119629 },
  { "language-models", "route_to_experts", { 1, 1 }, { 128, 1 }, EXACT, 795182.65625 },
  { "language-models", "ragged_sum", { 1, 1 }, { 52, 1 }, EXACT, 29.2265625 },
  { "libraries", "random_bits", { 1, 1 }, { 64, 1 }, EXACT, 6058959567.12708 },
  { "libraries", "random_walk", { 1, 1 }, { 256, 1 }, CLOSE, 1284.96167902385 },
  { "libraries", "root_mean_square", { 8, 1 }, { 200, 1 }, CLOSE, 690.461082629859 },
  { "libraries", "compact", { 1, 1 }, { 128, 1 }, EXACT, 24155.820916079 },
  { "libraries", "phase_retrieval", { 1, 1 }, { 256, 1 }, CLOSE, 187.575173352105 },
  { "built-ins", "simd_in_a_word", { 1, 1 }, { 16, 1 }, EXACT, 42358080.078125 },
  { "built-ins", "integer_tricks", { 1, 1 }, { 16, 1 }, EXACT, 22791205.4453125 },
  { "built-ins", "directed_rounding", { 1, 1 }, { 16, 1 }, EXACT, 44765473.40625 },
  { "built-ins", "half_extras", { 1, 1 }, { 16, 1 }, EXACT, 9161105.6015625 },
  { "built-ins", "float8_codes", { 1, 1 }, { 256, 1 }, EXACT, 14849101.359375 },
  { "built-ins", "special_functions", { 1, 1 }, { 256, 1 }, CLOSE, 1704.18427025346 },
};
/* clang-format on */

static CugProgram *
get_program (CugDevice *device, const char *file)
{
  CugProgram *program = g_object_get_data (G_OBJECT (device), file);

  for (guint i = 0; i < test_styles.count && program == NULL; i++)
    if (g_str_has_prefix (test_styles.names[i], file))
      {
        program = checked (cug_program_new (device, test_styles.texts[i], &error));
        g_object_set_data_full (G_OBJECT (device), file, program, g_object_unref);
      }

  return program;
}

static void
run_style (const Style *style, CugDevice *device, float *results)
{
  g_autoptr (CugKernel) kernel = test_find (get_program (device, style->file), style->kernel);
  g_autoptr (CugStream) stream = checked (cug_stream_new (device, &error));
  g_autoptr (CugMemoryResource) memory = cug_device_get_memory_resource (device);
  g_autoptr (CugBuffer) x = allocate_from (memory, N_VALUES * sizeof (float));
  g_autoptr (CugBuffer) y = allocate_from (memory, N_VALUES * sizeof (float));
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new_3d (
      style->grid[0], style->grid[1], 1, style->block[0], style->block[1], 1);
  float inputs[N_VALUES];
  guint32 state = 1;

  for (guint i = 0; i < N_VALUES; i++)
    {
      state = state * 1664525 + 1013904223;
      inputs[i] = (float) (state >> 8) / (1 << 23) - 1;
    }

  cug_launch_config_set_shared_memory (config, 4096);
  assert_ok (cug_buffer_write_data (x, inputs, sizeof inputs, stream, &error));
  assert_ok (cug_buffer_fill (y, 0, 1, stream, &error));
  assert_ok (cug_kernel_launch (kernel, stream, config, CUG_ARGS (x, y), &error));
  assert_ok (cug_buffer_read_data (y, results, sizeof inputs, stream, &error));
}

static void
compare_with_cpu_device (const Style *style, const float *results, double size)
{
  CugDevice *cpu = cug_device_get_cpu ();
  float expected[N_VALUES];

  run_style (style, cpu, expected);
  for (guint i = 0; i < N_VALUES; i++)
    if (!(fabs (results[i] - expected[i]) <= style->tolerance * size))
      g_test_fail_printf ("Result %u is %.9g, but %.9g on the CPU device", i, results[i],
                          expected[i]);
}

static void
test_style (gconstpointer data)
{
  const Style *style = data;
  double digest = 0, total = 0, largest = 0;
  float results[N_VALUES];

  run_style (style, test_get_device (), results);
  for (guint i = 0; i < N_VALUES; i++)
    {
      digest += results[i] * (0.5 + i * 37 % 101 / 128.0);
      total += fabsf (results[i]);
      largest = MAX (largest, fabsf (results[i]));
    }

  g_test_message ("The digest of %s is %.15g", style->kernel, digest);
  if (!(fabs (digest - style->digest) < style->tolerance * total / 10))
    g_test_fail_printf ("The digest should be %.15g", style->digest);
  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CPU)
    compare_with_cpu_device (style, results, largest);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  for (gsize i = 0; i < G_N_ELEMENTS (styles); i++)
    {
      g_autofree char *path = g_strdup_printf ("/%s/%s", styles[i].file, styles[i].kernel);

      g_test_add_data_func (path, &styles[i], test_style);
    }

  return g_test_run ();
}
