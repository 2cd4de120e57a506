/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A number over the low half of a stale address makes a word that points into some memory block by
 * chance. In each graph here a kernel stores such a number in “y”, and the port “number” has what it
 * was in the capture. */

#include "archive/fixture.h"
#include "graph/framework.h"

#define LARGE_BLOCK (MIB / 16)

#define EPSILON 0x3727c5ac /* 1e-5f */
#define ONE 0x3f800000     /* 1.0f */
#define ROUND 0x3727c500   /* as aligned as a real address would be */
#define EARLY 0x372700cd   /* differs from its block's start in the lowest byte alone */

/* The block holds the number's address, and is the framework's first. */
typedef struct
{
  Framework *fw;
  Array *block, *x, *y;
  guint64 word;
} Scene;

static gboolean
begin_scene (Scene *self, guint32 number, CugBlockFlags kind)
{
  guint32 start = number - number % LARGE_BLOCK;

  if (!cug_device_has_feature (test_get_device (), CUG_FEATURE_VIRTUAL_MEMORY))
    {
      g_test_skip ("The device lacks the feature VIRTUAL_MEMORY");
      return FALSE;
    }

  self->fw = framework_new_at (start);
  self->block = framework_allocate (self->fw, LARGE_BLOCK, kind);
  self->x = framework_new_number (self->fw, 0, PORT);
  self->word = self->block->address + (number - start);
  framework_begin (self->fw);
  self->y = framework_allocate (self->fw, BLOCK_SIZE, PORT);
  return TRUE;
}

/* The capture frees the block and allocates it again, so that it can become a temporary. */
static void
renew_block (Scene *self)
{
  self->block->is_free = TRUE;
  framework_mark (self->fw);
  self->block = framework_allocate (self->fw, LARGE_BLOCK, ARRAY);
  framework_launch (self->fw, "step", WORDS (self->x->address, self->block->address, 1));
}

static void
store_number (Scene *self, const Array *beside)
{
  framework_launch (self->fw, "keep_low_half",
                    WORDS (beside->address, self->y->address, self->word));
}

static CugGraph *
end_scene (Scene *self, CugWorkspace *workspace)
{
  Framework *fw = self->fw;

  framework_relocate (fw, workspace);
  add_input (fw->graph, "x", framework_get_port_memory (fw, self->x));
  add_output (fw->graph, "y", framework_get_port_memory (fw, self->y));
  add_input (fw->graph, "number", (int) self->word);
  g_object_set_data_full (G_OBJECT (test_get_device ()), g_test_get_path (), fw,
                          (GDestroyNotify) framework_free);
  return g_object_ref (fw->graph);
}

static void
check_number (CugGraph *graph)
{
  g_autoptr (CugBuffer) x = new_block (0), y = new_block (-1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, OPTIMIZE);

  set_port (exec, "x", x);
  set_port (exec, "y", y);
  test_launch (exec);
  g_assert_cmphex (read_port (exec, "y"), ==,
                   (int) cug_port_get_number (port_of (graph, "number")));
}

/* The block is there before the capture, and the kernel is not given it. */
static CugGraph *
build_beside_lasting_block (guint32 number, CugBlockFlags kind, CugOperatorFlags flags)
{
  Scene scene;

  if (!begin_scene (&scene, number, kind))
    return NULL;

  store_number (&scene, scene.x);
  if (flags == PLAIN)
    framework_report (scene.fw, NULL, flags, WORDS (scene.x->address), NO_WORDS);
  else
    framework_report (scene.fw, NULL, flags, WORDS (scene.x->address, scene.block->address),
                      NO_WORDS);
  return end_scene (&scene, NULL);
}

static CugGraph *
build_in_hidden_memory (void)
{
  return build_beside_lasting_block (ROUND, CUG_BLOCK_FLAGS_HIDDEN, PLAIN);
}

static CugGraph *
build_early_in_hidden_memory (void)
{
  return build_beside_lasting_block (EARLY, CUG_BLOCK_FLAGS_HIDDEN, PLAIN);
}

static CugGraph *
build_zero_at_hidden_memory (void)
{
  return build_beside_lasting_block (0, CUG_BLOCK_FLAGS_HIDDEN, PLAIN);
}

static CugGraph *
build_in_any_weight (void)
{
  return build_beside_lasting_block (ROUND, ARRAY, PLAIN);
}

static CugGraph *
build_one_at_a_given_weight (void)
{
  return build_beside_lasting_block (ONE, ARRAY, EXHAUSTIVE);
}

/* The operator allocates and frees the block, and only its first kernel is given it. */
static CugGraph *
build_beside_working_block (guint32 number)
{
  Scene scene;

  if (!begin_scene (&scene, number, ARRAY))
    return NULL;

  renew_block (&scene);
  store_number (&scene, scene.x);
  scene.block->is_free = TRUE;
  framework_report (scene.fw, NULL, EXHAUSTIVE, WORDS (scene.x->address), NO_WORDS);
  return end_scene (&scene, NULL);
}

static CugGraph *
build_in_a_working_block (void)
{
  return build_beside_working_block (EPSILON);
}

static CugGraph *
build_zero_at_a_working_block (void)
{
  return build_beside_working_block (0);
}

/* The operator's one kernel is given the array, and has the number too. */
static CugGraph *
build_zero_at_a_temporary (void)
{
  Scene scene;

  if (!begin_scene (&scene, 0, ARRAY))
    return NULL;

  renew_block (&scene);
  framework_report (scene.fw, NULL, EXHAUSTIVE, WORDS (scene.x->address), NO_WORDS);
  store_number (&scene, scene.block);
  framework_report (scene.fw, NULL, EXHAUSTIVE, WORDS (scene.block->address),
                    WORDS (scene.y->address));
  scene.block->is_free = TRUE;
  return end_scene (&scene, NULL);
}

/* Two independent products, of which the second would get a copy of the scratch memory. */
static CugGraph *
build_in_scratch_memory (void)
{
  const CugOperatorFlags flags = EXHAUSTIVE | CUG_OPERATOR_FLAGS_SCRATCH;
  g_autoptr (CugWorkspace) workspace = NULL;
  Scene scene;

  if (!begin_scene (&scene, EPSILON, CUG_BLOCK_FLAGS_SCRATCH))
    return NULL;

  for (int i = 0; i < 2; i++)
    {
      framework_launch (scene.fw, "step", WORDS (scene.x->address, scene.block->address, 1));
      if (i == 1)
        store_number (&scene, scene.block);
      framework_report (scene.fw, NULL, flags, WORDS (scene.x->address), &scene.y->address, i);
    }

  workspace = new_workspace ();
  return end_scene (&scene, workspace);
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const char *path;
    BuildFunc build;
  } scenes[] = {
    { "/archive/numbers/in-hidden-memory", build_in_hidden_memory },
    { "/archive/numbers/early-in-hidden-memory", build_early_in_hidden_memory },
    { "/archive/numbers/zero-at-hidden-memory", build_zero_at_hidden_memory },
    { "/archive/numbers/in-any-weight", build_in_any_weight },
    { "/archive/numbers/one-at-a-given-weight", build_one_at_a_given_weight },
    { "/archive/numbers/in-a-working-block", build_in_a_working_block },
    { "/archive/numbers/zero-at-a-working-block", build_zero_at_a_working_block },
    { "/archive/numbers/zero-at-a-temporary", build_zero_at_a_temporary },
    { "/archive/numbers/in-scratch-memory", build_in_scratch_memory },
  };

  test_init (&argc, &argv);
  for (gsize i = 0; i < G_N_ELEMENTS (scenes); i++)
    add_round_trip (scenes[i].path, scenes[i].build, check_number);

  return g_test_run ();
}
