/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-wording-private.h"
#include "profile/fixture.h"

#define N_NODES 500

static guint
count_matches (const char *pattern, const char *text)
{
  g_auto (GStrv) parts = g_regex_split_simple (pattern, text, G_REGEX_MULTILINE, 0);

  return g_strv_length (parts) - 1;
}

/* What is left of DOT or JSON without its strings. */
static char *
remove_strings (const char *text)
{
  g_autoptr (GRegex) string = g_regex_new ("\"(?:[^\"\\\\[:cntrl:]]|\\\\.)*+\"", 0, 0, NULL);

  return checked (g_regex_replace_literal (string, text, -1, 0, "", 0, &error));
}

static CugProfile *
profile_named (const char *name, const char *label)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();

  cug_node_set_label (named (add_add (graph, ROOT, sum, 1), name), label);
  cug_node_set_label (add_last (graph, "add", CUG_ARGS (sum, 1)), label);
  return profile_graph (graph, IN_PLACE);
}

static void
assert_stays_text (const char *text)
{
  g_autoptr (CugProfile) profile = profile_named (text, text);
  g_autofree char *table = cug_profile_to_string (profile), *dot = cug_profile_to_dot (profile),
                  *trace = cug_profile_to_trace (profile);
  g_autofree char *bare_dot = remove_strings (dot), *bare_trace = remove_strings (trace);

  /* Each line of the table, but for its titles, starts with a time and a share. */
  g_assert_cmpuint (count_matches ("^(?! *[0-9.]+ +[0-9.]+% | µs/launch).*WORD", table), ==, 0);
  g_assert_cmpuint (count_matches ("[\\x01-\\x09\\x0b-\\x1f]", table), ==, 0);
  g_assert_cmpuint (count_matches ("WORD|[\"\\\\<&]", bare_dot), ==, 0);
  g_assert_cmpuint (count_matches ("WORD|[\"\\\\<&]", bare_trace), ==, 0);
  g_assert_cmpuint (count_matches ("^  n\\d+ \\[", bare_dot), ==, 2);
  g_assert_cmpuint (count_matches ("{", bare_dot), ==, count_matches ("}", bare_dot));
  g_assert_cmpuint (count_matches ("\"ph\":\"X\"", trace), ==, (guint64) 2 * LAUNCHES);

  if (strstr (text, "WORD") != NULL)
    g_assert_true (strstr (table, "WORD") && strstr (dot, "WORD") && strstr (trace, "WORD"));
}

static void
test_names_stay_text (void)
{
  static const char *const texts[] = {
    "\"]; WORD -> n0; [\"",
    "\",\"WORD\":\"",
    "WORD\\",
    "\\\"WORD",
    "one\nWORD\r\n",
    "\033[2JWORD\t",
    "<b>WORD</b> &lt;",
    "%s%n WORD",
    "} WORD {",
    "WORD ü 層",
    "",
    "/",
    "//",
    "/WORD",
    "WORD/",
    "a//WORD",
    "a/\"/\\/WORD",
    "a\n/WORD\n/b",
    "1/2/3/4/5/6/7/8/9/0/1/2/3/4/5/6/7/8/9/0/1/2/3/4/5/6/7/8/9/0/1/2/3/4/5/WORD",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      g_test_message ("Text %" G_GSIZE_FORMAT, i);
      assert_stays_text (texts[i]);
    }
}

static void
test_escapes (void)
{
  g_autoptr (CugProfile) profile = profile_named ("a\"b\\N\n<i>&", "layer/x\"y");
  g_autofree char *table = cug_profile_to_string (profile), *dot = cug_profile_to_dot (profile),
                  *trace = cug_profile_to_trace (profile);

  assert_matches (table, "*“a\"b\\N <i>&” in layer/x\"y: add\n*");
  assert_matches (dot, "*a\\\"b\\\\N <i>&amp;\\nadd\\n*");
  assert_matches (trace, "*\"a\\u0022b\\u005cN\\u000a<i>&\"*\"layer/x\\u0022y\"*");
}

static void
test_sums_by_label (void)
{
  g_autoptr (CugBuffer) stamps = new_stamps ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = NULL;
  g_autofree char *table = NULL;
  const char *end;
  double sum;

  cug_node_set_label (add_spin (graph, ROOT, stamps, 'a', 50), "layer/attention");
  cug_node_set_label (add_spin (graph, ROOT, stamps, 'b', 70), "layer/mlp");
  cug_node_set_label (add_spin (graph, ROOT, stamps, 'c', 90), "layer2");
  profile = profile_graph (graph, IN_PLACE);
  table = cug_profile_to_string (profile);

  assert_matches (table, "5 launches on *critical path*idle*");
  g_assert_cmpuint (count_matches (" 1  layer(?:/attention|/mlp|2)$", table), ==, 3);
  end = strstr (table, " 2  layer\n");
  g_assert_nonnull (end);
  sum = g_ascii_strtod (g_strrstr_len (table, end - table, "\n"), NULL);
  g_assert_cmpfloat_with_epsilon (sum, mean_of (profile, "a") + mean_of (profile, "b"), 0.06);
}

/* A chain, with a node for each label. */
static CugProfile *
profile_labelled (const char *const *labels)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();

  for (; *labels != NULL; labels++)
    cug_node_set_label (add_last (graph, "add", CUG_ARGS (sum, 1)), *labels);

  return profile_graph (graph, IN_PLACE);
}

/* The table must have one line for @label, with that many nodes, or none if that is 0. */
static void
assert_label_has (const char *table, const char *label, guint n_nodes)
{
  g_autofree char *any = g_strdup_printf ("\\d  \\Q%s\\E$", label);
  g_autofree char *right = g_strdup_printf (" %u  \\Q%s\\E$", n_nodes, label);

  g_assert_cmpuint (count_matches (any, table), ==, n_nodes > 0);
  g_assert_cmpuint (count_matches (right, table), ==, n_nodes > 0);
}

static void
test_sums_at_dots (void)
{
  g_autoptr (CugProfile) profile = profile_labelled (
      (const char *[]){ "layers.0.gate/aten.mm", "layers.0.up/aten.mm", "layers.0.up/aten.add",
                        "layers.1.gate/aten.mm", "layers.10/aten.mm", NULL });
  g_autofree char *table = cug_profile_to_string (profile), *dot = cug_profile_to_dot (profile);

  assert_label_has (table, "layers", 5);
  assert_label_has (table, "layers.0", 3);
  assert_label_has (table, "layers.0.up", 2);
  assert_label_has (table, "layers.0.up/aten.mm", 1);
  assert_label_has (table, "layers.10", 1);
  assert_matches (dot, "*cluster_0 { label=\"layers: *cluster_1 { label=\"0: *gate/aten.mm*");

  /* The first would only repeat layers.1.gate, and the second is half of an operator's name. */
  assert_label_has (table, "layers.1", 0);
  assert_label_has (table, "layers.0.up/aten", 0);
}

static void
test_dotted_label_with_nodes_of_its_own (void)
{
  static const char *const orders[][4] = {
    { "layers.0", "layers.0/aten.mm", "layers.1/aten.mm" },
    { "layers.0/aten.mm", "layers.0", "layers.1/aten.mm" },
    { "layers.1/aten.mm", "layers.0", "layers.0.gate/aten.mm" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (orders); i++)
    {
      g_autoptr (CugProfile) profile = profile_labelled (orders[i]);
      g_autofree char *table = cug_profile_to_string (profile);

      assert_label_has (table, "layers", 3);
      assert_label_has (table, "layers.0", 2);
    }
}

static void
test_odd_labels_together (void)
{
  static const char *const labels[] = { "",    ".",    "/",     "a",       "a.",
                                        "a/",  "a.b",  "a.b/c", "a./b",    "a//b",
                                        "./.", ".a/b", "a/b.c", "a/b.c/d", "a.b\xff" };

  for (gsize i = 0; i < G_N_ELEMENTS (labels); i++)
    for (gsize j = 0; j < G_N_ELEMENTS (labels); j++)
      {
        g_autoptr (CugProfile) profile =
            profile_labelled ((const char *[]){ labels[i], labels[j], NULL });
        g_autofree char *table = cug_profile_to_string (profile);
        g_autofree char *dot = cug_profile_to_dot (profile);

        g_assert_true (g_utf8_validate (table, -1, NULL));
        g_assert_cmpuint (count_matches ("add$", table), ==, 2);
        g_assert_cmpuint (count_matches ("^  n\\d+ \\[", dot), ==, 2);
      }
}

/* Graphviz refuses a box that is too wide. */
static void
test_long_texts_fit_their_boxes (void)
{
  g_autoptr (GString) text = g_string_new ("first");
  g_autoptr (CugProfile) profile = NULL;
  g_autofree char *dot = NULL;

  for (guint i = 0; i < 1000; i++)
    g_string_append (text, "/層");
  g_string_append (text, "/last");
  profile = profile_named (text->str, text->str);
  dot = cug_profile_to_dot (profile);

  g_assert_true (g_utf8_validate (dot, -1, NULL));
  g_assert_cmpuint (count_matches ("first[/層]{30}…[/層]{32}last", dot), ==, 2);
  g_assert_cmpuint (count_matches ("[/層]{72}", dot), ==, 0);
}

static char *
draw_unlabelled (guint n_nodes, gboolean is_chain)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = NULL;

  for (guint i = 0; i < n_nodes; i++)
    {
      g_autoptr (CugBuffer) sum = new_number (0);

      if (is_chain)
        add_last (graph, "add", CUG_ARGS (sum, 1));
      else
        add_add (graph, ROOT, sum, 1);
    }

  profile = profile_graph (graph, IN_PLACE);
  return cug_profile_to_dot (profile);
}

static void
test_wide_graph_runs_from_left_to_right (void)
{
  g_autofree char *narrow = draw_unlabelled (8, FALSE), *wide = draw_unlabelled (9, FALSE),
                  *folded = draw_unlabelled (N_NODES, FALSE), *chain = draw_unlabelled (9, TRUE);

  g_assert_cmpuint (count_matches ("rankdir=LR", narrow), ==, 0);
  g_assert_cmpuint (count_matches ("rankdir=LR", wide), ==, 1);
  g_assert_cmpuint (count_matches ("rankdir=LR", folded), ==, 1);
  g_assert_cmpuint (count_matches ("rankdir=LR", chain), ==, 0);
}

static void
test_unlabelled_boxes_have_numbers (void)
{
  g_autofree char *small = draw_unlabelled (2, TRUE), *large = draw_unlabelled (N_NODES, TRUE);

  assert_matches (small, "*\"node 0\\nadd\\n*\"node 1\\nadd\\n*");
  g_assert_cmpuint (count_matches ("\"node \\d+: add\\\\n… node \\d+: add", large), ==,
                    count_matches (" nodes: ", large));
  assert_matches (large, "*\"node 0*node 499*");
}

static void
test_empty (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = profile_graph (graph, IN_PLACE);
  g_autofree char *table = cug_profile_to_string (profile), *dot = cug_profile_to_dot (profile),
                  *trace = cug_profile_to_trace (profile);

  assert_matches (table, "*A launch takes 0.0 µs*(0%)*");
  assert_matches (dot, "digraph {*}\n");
  assert_matches (trace, "{*\"traceEvents\":[*]}\n");
}

/* A folded box says how many nodes it has. */
static guint
count_drawn_nodes (const char *dot)
{
  g_auto (GStrv) lines = g_strsplit (dot, "\n", -1);
  guint count = 0;

  for (char **line = lines; *line != NULL; line++)
    if (g_regex_match_simple ("^  n\\d+ \\[", *line, 0, 0))
      {
        g_auto (GStrv) parts = g_regex_split_simple ("(\\d+) nodes: ", *line, 0, 0);

        count += parts[1] != NULL ? g_ascii_strtoull (parts[1], NULL, 10) : 1;
      }

  return count;
}

/* Each @group_size nodes share a label, unless that is 0. */
static void
assert_folds (guint n_nodes, guint group_size, guint least_boxes, guint most_boxes)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugProfile) profile = NULL;
  g_autofree char *dot = NULL, *table = NULL;
  guint n_boxes;

  for (guint i = 0; i < n_nodes; i++)
    {
      g_autofree char *label =
          group_size > 0 ? g_strdup_printf ("model/layer%u/part%u", i / group_size, i % 2) : NULL;

      cug_node_set_label (add_last (graph, "add", CUG_ARGS (sum, 1)), label);
    }

  profile = profile_graph (graph, IN_PLACE);
  dot = cug_profile_to_dot (profile);
  table = cug_profile_to_string (profile);
  n_boxes = count_matches ("^  n\\d+ \\[", dot);

  g_assert_cmpuint (count_entries (profile), ==, n_nodes);
  g_assert_cmpuint (n_boxes, >=, least_boxes);
  g_assert_cmpuint (n_boxes, <=, most_boxes);
  g_assert_cmpuint (count_drawn_nodes (dot), ==, n_nodes);
  g_assert_cmpuint (count_matches (" -> ", dot), >=, n_boxes - 1);
  g_assert_cmpuint (count_matches ("add$", table), ==, MIN (n_nodes, 100));
}

static void
test_folding (void)
{
  assert_folds (64, 0, 64, 64);
  assert_folds (64, 8, 64, 64);
  assert_folds (65, 0, 8, 64);
  assert_folds (N_NODES, 0, 8, 64);
  assert_folds (N_NODES, 1, 8, 64);
  assert_folds (N_NODES, 25, 20, 64);
  assert_folds (N_NODES, N_NODES, 8, 64);
}

static void
test_short_names (void)
{
  static const char *const cases[][2] = {
    { "", "" },
    { "at::native::reduce_kernel<512, 1>", "at::native::reduce_kernel<512, 1>" },
    { "at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
      "std::array<char*, 3ul> >",
      "vectorized_elementwise_kernel<4, CUDAFunctor_add<…>, array<…> >" },
    { "at::native::vectorized_elementwise_kernel<4, at::native::tanh_kernel_cuda(at::"
      "TensorIteratorBase&)::{lambda()#2}::operator()() const::{lambda()#2}::operator()() "
      "const::{lambda(float)#1}, std::array<char*, 2ul> >",
      "vectorized_elementwise_kernel<4, tanh_kernel_cuda(…), array<…> >" },
    { "at::native::vectorized_layer_norm_kernel<c10::BFloat16, c10::BFloat16, false>",
      "vectorized_layer_norm_kernel<BFloat16, BFloat16, false>" },
    { "at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::MeanOps<float, "
      "float, float, float>, unsigned int, float, 4, 4> >",
      "reduce_kernel<512, 1, ReduceOp<*" },
    { "cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x64_64x4_tn_align8>",
      "Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x64*" },
    { "cudnn::engines_precompiled::nchwToNhwcKernel<__half, __half, float, false, true, "
      "(cudnnKernelDataType_t)0>",
      "nchwToNhwcKernel<__half, __half, float, false, true, (…)0>" },
    { "sm90_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize128x128x64_"
      "warpgroupsize1x1x1_g1_execute_segment_k_off_kernel__5x_cudnn",
      "sm90_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize1…" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *name = cug_shorten_name (cases[i][0]);

      assert_matches (name, cases[i][1]);
      g_assert_true (g_utf8_validate (name, -1, NULL));
      g_assert_cmpint (g_utf8_strlen (name, -1), <=, 72);
    }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/reports/names-stay-text", test_names_stay_text);
  g_test_add_func ("/reports/escapes", test_escapes);
  g_test_add_func ("/reports/sums-by-label", test_sums_by_label);
  g_test_add_func ("/reports/sums-at-dots", test_sums_at_dots);
  g_test_add_func ("/reports/dotted-label-with-nodes-of-its-own",
                   test_dotted_label_with_nodes_of_its_own);
  g_test_add_func ("/reports/odd-labels-together", test_odd_labels_together);
  g_test_add_func ("/reports/long-texts-fit-their-boxes", test_long_texts_fit_their_boxes);
  g_test_add_func ("/reports/wide-graph-runs-from-left-to-right",
                   test_wide_graph_runs_from_left_to_right);
  g_test_add_func ("/reports/unlabelled-boxes-have-numbers", test_unlabelled_boxes_have_numbers);
  g_test_add_func ("/reports/empty", test_empty);
  g_test_add_func ("/reports/folding", test_folding);
  g_test_add_func ("/reports/short-names", test_short_names);

  return run_profile_tests ();
}
