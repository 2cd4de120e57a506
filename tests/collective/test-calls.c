/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What each collective computes, on a stream and in a graph. */

#include "collective/fixture.h"

#include <math.h>

#define PART 2
#define WHOLE (PART * MAX_RANKS)
#define UNTOUCHED (-7)

/* A check enqueues on .stream, and then finishes the trial. */
typedef struct
{
  Rank *rank;
  CugCommunicator *communicator;
  CugStream *stream;
  CugGraphBuilder *builder; /* or NULL */
  gboolean in_place;
} Trial;

static void
finish_trial (Trial *self)
{
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  if (self->builder == NULL)
    return;

  graph = end_capture (self->builder);
  g_assert_cmpuint (cug_graph_get_node_count (graph), >, 0);
  for (guint i = 0; i < cug_graph_get_node_count (graph); i++)
    g_assert_true (CUG_IS_COLLECTIVE_NODE (get_node (graph, i)));

  exec = instantiate (graph, NO_FLAGS);
  launch (self->rank, exec);
}

static void
run_trial (Rank *rank, const char *name, void (*check) (Trial *), gboolean in_place)
{
  for (int captured = FALSE; captured <= TRUE; captured++)
    {
      g_autoptr (CugGraphBuilder) builder = captured ? begin_capture (rank) : NULL;
      g_autofree char *title =
          g_strconcat (name, in_place ? ", in place" : "", captured ? ", captured" : "", NULL);

      announce (rank, title);
      check (&(Trial){
          .rank = rank,
          .communicator = rank->communicator,
          .stream = captured ? CUG_STREAM (builder) : rank->stream,
          .builder = builder,
          .in_place = in_place,
      });
    }
}

static int
get_element (int rank, int index)
{
  return 100 * (rank + 1) + index;
}

static int
sum_elements (const Trial *self, int index)
{
  return 100 * sum_shares (self->rank) + self->rank->size * index;
}

static CugStridedView *
new_source (Trial *self, int count)
{
  int values[WHOLE];

  for (int i = 0; i < count; i++)
    values[i] = get_element (self->rank->index, i);
  return new_array (self->rank, CUG_DATA_TYPE_INT32, values, count);
}

static CugStridedView *
new_blank (Trial *self, int count)
{
  int values[WHOLE];

  for (int i = 0; i < count; i++)
    values[i] = UNTOUCHED;
  return new_array (self->rank, CUG_DATA_TYPE_INT32, values, count);
}

static CugStridedView *
new_destination (Trial *self, CugStridedView *source)
{
  return self->in_place ? g_object_ref (source) : new_blank (self, PART);
}

static void
assert_part (Trial *self, CugStridedView *view, int first, int second)
{
  int values[PART];

  read_array (self->rank, view, values);
  g_assert_cmpint (values[0], ==, first);
  g_assert_cmpint (values[1], ==, second);
}

static void
assert_part_of_rank (Trial *self, CugStridedView *view, int rank)
{
  assert_part (self, view, get_element (rank, 0), get_element (rank, 1));
}

static void
check_all_reduce (Trial *self)
{
  g_autoptr (CugStridedView) source = new_source (self, PART);
  g_autoptr (CugStridedView) destination = new_destination (self, source);

  enqueue_sum (self->communicator, source, destination, self->stream);
  finish_trial (self);
  assert_part (self, destination, sum_elements (self, 0), sum_elements (self, 1));
}

/* The other ranks pass no destination, or one that must stay as it is. */
static void
check_reduce (Trial *self)
{
  int root = self->rank->size - 1;
  gboolean is_root = self->rank->index == root;
  g_autoptr (CugStridedView) source = new_source (self, PART);
  g_autoptr (CugStridedView) destination = new_destination (self, source);

  assert_ok (cug_communicator_reduce (self->communicator, source,
                                      is_root || self->in_place ? destination : NULL, SUM, root,
                                      self->stream, &error));
  finish_trial (self);
  if (is_root)
    assert_part (self, destination, sum_elements (self, 0), sum_elements (self, 1));
  else
    assert_part_of_rank (self, source, self->rank->index);
}

static void
check_broadcast (Trial *self)
{
  int root = self->rank->size - 1;
  gboolean has_source = self->rank->index == root || self->in_place;
  g_autoptr (CugStridedView) source = new_source (self, PART);
  g_autoptr (CugStridedView) destination = new_destination (self, source);

  assert_ok (cug_communicator_broadcast (self->communicator, has_source ? source : NULL,
                                         destination, root, self->stream, &error));
  finish_trial (self);
  assert_part_of_rank (self, destination, root);
}

static void
check_all_gather (Trial *self)
{
  Rank *rank = self->rank;
  g_autoptr (CugStridedView) source = new_source (self, PART);
  g_autoptr (CugStridedView) whole = new_blank (self, PART * rank->size);
  g_autoptr (CugStridedView) own = part_of (whole, (gint64) PART * rank->index, PART);

  if (self->in_place)
    assert_ok (cug_strided_view_copy_to (source, own, rank->stream, &error));
  assert_ok (cug_communicator_all_gather (self->communicator, self->in_place ? own : source, whole,
                                          self->stream, &error));
  finish_trial (self);

  for (int i = 0; i < rank->size; i++)
    {
      g_autoptr (CugStridedView) part = part_of (whole, (gint64) PART * i, PART);

      assert_part_of_rank (self, part, i);
    }
}

static void
check_reduce_scatter (Trial *self)
{
  int first = PART * self->rank->index;
  g_autoptr (CugStridedView) whole = new_source (self, PART * self->rank->size);
  g_autoptr (CugStridedView) own = part_of (whole, first, PART);
  g_autoptr (CugStridedView) destination = new_destination (self, own);

  assert_ok (cug_communicator_reduce_scatter (self->communicator, whole, destination, SUM,
                                              self->stream, &error));
  finish_trial (self);
  assert_part (self, destination, sum_elements (self, first), sum_elements (self, first + 1));
}

static void
check_ring (Trial *self)
{
  int next = (self->rank->index + 1) % self->rank->size;
  int previous = (self->rank->index + self->rank->size - 1) % self->rank->size;
  g_autoptr (CugStridedView) source = new_source (self, PART);
  g_autoptr (CugStridedView) destination = new_blank (self, PART);

  assert_ok (cug_communicator_exchange (self->communicator, source, next, destination, previous,
                                        self->stream, &error));
  finish_trial (self);
  assert_part_of_rank (self, destination, previous);
}

static void
check_line_with_open_ends (Trial *self)
{
  int next = self->rank->index + 1 < self->rank->size ? self->rank->index + 1 : NOBODY;
  int previous = self->rank->index - 1;
  g_autoptr (CugStridedView) source = new_source (self, PART);
  g_autoptr (CugStridedView) destination = new_blank (self, PART);

  assert_ok (cug_communicator_exchange (self->communicator, next != NOBODY ? source : NULL, next,
                                        destination, previous, self->stream, &error));
  finish_trial (self);
  if (previous == NOBODY)
    assert_part (self, destination, UNTOUCHED, UNTOUCHED);
  else
    assert_part_of_rank (self, destination, previous);
}

/* The sum at the end shows that the ranks are still in step. */
static void
check_zero_counts (Trial *self)
{
  CugCommunicator *communicator = self->communicator;
  CugStream *stream = self->stream;
  int next = (self->rank->index + 1) % self->rank->size;
  int previous = (self->rank->index + self->rank->size - 1) % self->rank->size;
  g_autoptr (CugStridedView) source = new_source (self, PART), blank = new_blank (self, PART);
  g_autoptr (CugStridedView) from = part_of (source, 0, 0), to = part_of (blank, 0, 0);

  enqueue_sum (communicator, from, to, stream);
  assert_ok (cug_communicator_reduce (communicator, from, to, SUM, 0, stream, &error));
  assert_ok (cug_communicator_broadcast (communicator, from, to, 0, stream, &error));
  assert_ok (cug_communicator_all_gather (communicator, from, to, stream, &error));
  assert_ok (cug_communicator_reduce_scatter (communicator, from, to, SUM, stream, &error));
  assert_ok (cug_communicator_exchange (communicator, from, next, to, previous, stream, &error));
  assert_ok (cug_communicator_exchange (communicator, NULL, NOBODY, NULL, NOBODY, stream, &error));
  enqueue_sum (communicator, source, source, stream);
  finish_trial (self);

  assert_part (self, blank, UNTOUCHED, UNTOUCHED);
  assert_part (self, source, sum_elements (self, 0), sum_elements (self, 1));
}

typedef struct
{
  CugDataType type;
  gboolean is_signed;
  double tolerance; /* of an average; 0 for integers */
} NumberType;

static const NumberType number_types[] = {
  { .type = CUG_DATA_TYPE_INT8, .is_signed = TRUE },
  { .type = CUG_DATA_TYPE_UINT8 },
  { .type = CUG_DATA_TYPE_INT32, .is_signed = TRUE },
  { .type = CUG_DATA_TYPE_UINT32 },
  { .type = CUG_DATA_TYPE_INT64, .is_signed = TRUE },
  { .type = CUG_DATA_TYPE_UINT64 },
  { .type = CUG_DATA_TYPE_FLOAT16, .is_signed = TRUE, .tolerance = 1e-2 },
  { .type = CUG_DATA_TYPE_BFLOAT16, .is_signed = TRUE, .tolerance = 5e-2 },
  { .type = CUG_DATA_TYPE_FLOAT32, .is_signed = TRUE, .tolerance = 1e-6 },
  { .type = CUG_DATA_TYPE_FLOAT64, .is_signed = TRUE, .tolerance = 1e-14 },
};

/* NCCL rounds 1/3 to the type, and then each product and each sum. */
static const NumberType float8_types[] = {
  { .type = CUG_DATA_TYPE_FLOAT8_E4M3FN, .is_signed = TRUE, .tolerance = 0.15 },
  { .type = CUG_DATA_TYPE_FLOAT8_E5M2, .is_signed = TRUE, .tolerance = 0.3 },
};

/* No result is 0 or subnormal. */
static double
decode_float (guint64 bits, int n_exponent_bits, int n_fraction_bits)
{
  guint64 one = (guint64) 1 << n_fraction_bits;
  int exponent = (int) (bits >> n_fraction_bits) & ((1 << n_exponent_bits) - 1);
  int bias = (1 << (n_exponent_bits - 1)) - 1;
  double size = ldexp ((double) (one | (bits & (one - 1))), exponent - bias - n_fraction_bits);

  return bits >> (n_exponent_bits + n_fraction_bits) ? -size : size;
}

static double
read_number (Rank *rank, CugStridedView *view)
{
  guint64 bits = 0;

  read_array (rank, view, &bits);
  switch (cug_strided_view_get_data_type (view))
    {
    case CUG_DATA_TYPE_INT8:
      return (gint8) bits;
    case CUG_DATA_TYPE_INT32:
      return (gint32) bits;
    case CUG_DATA_TYPE_INT64:
      return (double) (gint64) bits;
    case CUG_DATA_TYPE_FLOAT8_E4M3FN:
      return decode_float (bits, 4, 3);
    case CUG_DATA_TYPE_FLOAT8_E5M2:
      return decode_float (bits, 5, 2);
    case CUG_DATA_TYPE_FLOAT16:
      return decode_float (bits, 5, 10);
    case CUG_DATA_TYPE_BFLOAT16:
      return decode_float (bits, 8, 7);
    case CUG_DATA_TYPE_FLOAT32:
      return decode_float (bits, 8, 23);
    case CUG_DATA_TYPE_FLOAT64:
      return decode_float (bits, 11, 52);
    default:
      return (double) bits;
    }
}

static int
get_operand (const NumberType *type, int rank)
{
  static const int operands[MAX_RANKS] = { 2, 5, 4 };

  g_assert (rank >= 0 && rank < MAX_RANKS);
  return type->is_signed && rank == 1 ? -operands[rank] : operands[rank];
}

static double
reduce_on_host (const NumberType *type, CugReduction reduction, int size)
{
  double result = get_operand (type, 0);

  for (int i = 1; i < size; i++)
    if (reduction == CUG_REDUCTION_PRODUCT)
      result *= get_operand (type, i);
    else if (reduction == CUG_REDUCTION_MAX)
      result = MAX (result, get_operand (type, i));
    else if (reduction == CUG_REDUCTION_MIN)
      result = MIN (result, get_operand (type, i));
    else
      result += get_operand (type, i);

  if (reduction != CUG_REDUCTION_AVERAGE)
    return result;
  return type->tolerance > 0 ? result / size : trunc (result / size);
}

static void
check_reductions (Trial *self, const NumberType *types, gsize n_types)
{
  static const guint64 zero;
  g_autoptr (GPtrArray) results = g_ptr_array_new_with_free_func (g_object_unref);
  Rank *rank = self->rank;
  guint n_read = 0;

  for (gsize i = 0; i < n_types; i++)
    for (CugReduction reduction = SUM; reduction <= CUG_REDUCTION_AVERAGE; reduction++)
      {
        int operand = get_operand (&types[i], rank->index);
        CugStridedView *view = new_array (rank, types[i].type, &zero, 1);

        g_ptr_array_add (results, view);
        assert_ok (cug_strided_view_fill (view, CUG_ARG (operand), rank->stream, &error));
        assert_ok (cug_communicator_all_reduce (self->communicator, view, view, reduction,
                                                self->stream, &error));
      }

  finish_trial (self);
  for (gsize i = 0; i < n_types; i++)
    for (CugReduction reduction = SUM; reduction <= CUG_REDUCTION_AVERAGE; reduction++)
      {
        const NumberType *type = &types[i];
        double result = read_number (rank, results->pdata[n_read++]);
        double expected = reduce_on_host (type, reduction, rank->size);

        if (fabs (result - expected) > (reduction == CUG_REDUCTION_AVERAGE ? type->tolerance : 0))
          g_error ("Reduction %u of type %u gave %g, not %g", reduction, type->type, result,
                   expected);
      }
}

static void
check_types_and_reductions (Trial *self)
{
  check_reductions (self, number_types, G_N_ELEMENTS (number_types));
}

static void
check_float8_reductions (Trial *self)
{
  check_reductions (self, float8_types, G_N_ELEMENTS (float8_types));
}

/* Each type's largest number, and its negative. */
static void
check_float8_saturates (Trial *self)
{
  const guint8 e4m3[] = { 0x7e, 0xfe }, e5m2[] = { 0x7b, 0xfb };
  Rank *rank = self->rank;
  g_autoptr (CugStridedView) first = new_array (rank, CUG_DATA_TYPE_FLOAT8_E4M3FN, e4m3, 2);
  g_autoptr (CugStridedView) second = new_array (rank, CUG_DATA_TYPE_FLOAT8_E5M2, e5m2, 2);
  guint8 sums[2];

  enqueue_sum (self->communicator, first, first, self->stream);
  enqueue_sum (self->communicator, second, second, self->stream);
  finish_trial (self);

  read_array (rank, first, sums);
  g_assert_cmpmem (sums, sizeof sums, e4m3, sizeof e4m3);
  read_array (rank, second, sums);
  g_assert_cmpmem (sums, sizeof sums, e5m2, sizeof e5m2);
}

static void
check_complex_numbers (Trial *self)
{
  Rank *rank = self->rank;
  float single[] = { (float) rank->index + 1, -1 };
  double twice[] = { rank->index + 1, -1 };
  g_autoptr (CugStridedView) sum = new_array (rank, CUG_DATA_TYPE_COMPLEX64, single, 1);
  g_autoptr (CugStridedView) mean = new_array (rank, CUG_DATA_TYPE_COMPLEX128, twice, 1);

  enqueue_sum (self->communicator, sum, sum, self->stream);
  assert_ok (cug_communicator_all_reduce (self->communicator, mean, mean, CUG_REDUCTION_AVERAGE,
                                          self->stream, &error));
  finish_trial (self);

  read_array (rank, sum, single);
  read_array (rank, mean, twice);
  g_assert_cmpfloat (single[0], ==, sum_shares (rank));
  g_assert_cmpfloat (single[1], ==, -rank->size);
  g_assert_cmpfloat_with_epsilon (twice[0], (rank->size + 1) / 2.0, 1e-14);
  g_assert_cmpfloat_with_epsilon (twice[1], -1, 1e-14);
}

static void
check_moving_a_type_that_nccl_lacks (Trial *self)
{
  gint16 values[] = { (gint16) (1000 + self->rank->index), -2, 3 };
  g_autoptr (CugStridedView) view = new_array (self->rank, CUG_DATA_TYPE_INT16, values, 3);
  const gint16 expected[] = { 1000, -2, 3 };

  assert_ok (cug_communicator_broadcast (self->communicator, view, view, 0, self->stream, &error));
  finish_trial (self);
  read_array (self->rank, view, values);
  g_assert_cmpmem (values, sizeof values, expected, sizeof expected);
}

static void
play_calls (Rank *rank)
{
  g_assert_cmpint (cug_communicator_get_rank (rank->communicator), ==, rank->index);
  g_assert_cmpint (cug_communicator_get_size (rank->communicator), ==, rank->size);
  g_assert_true (cug_communicator_get_device (rank->communicator) == rank->device);

  for (int in_place = FALSE; in_place <= TRUE; in_place++)
    {
      run_trial (rank, "all_reduce", check_all_reduce, in_place);
      run_trial (rank, "reduce", check_reduce, in_place);
      run_trial (rank, "broadcast", check_broadcast, in_place);
      run_trial (rank, "all_gather", check_all_gather, in_place);
      run_trial (rank, "reduce_scatter", check_reduce_scatter, in_place);
    }

  run_trial (rank, "exchange in a ring", check_ring, FALSE);
  run_trial (rank, "exchange in a line", check_line_with_open_ends, FALSE);
  run_trial (rank, "zero counts", check_zero_counts, FALSE);
  run_trial (rank, "int16", check_moving_a_type_that_nccl_lacks, TRUE);
  run_trial (rank, "complex numbers", check_complex_numbers, TRUE);
  run_trial (rank, "types and reductions", check_types_and_reductions, TRUE);
  if (can_reduce_float8 (rank))
    {
      run_trial (rank, "float8", check_float8_reductions, TRUE);
      run_trial (rank, "float8 saturates", check_float8_saturates, TRUE);
    }

  meet (rank);
}

int
main (int argc, char **argv)
{
  group_init (&argc, &argv);

  add_group ("/collective/calls/one-rank", 1, play_calls);
  add_group ("/collective/calls/two-ranks", 2, play_calls);
  add_group ("/collective/calls/three-ranks", 3, play_calls);

  return g_test_run ();
}
