/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

#include <signal.h>
#include <unistd.h>

/* Random programs against a model on the host.
 *
 *   CUG_MODEL_PROGRAMS  how many to run
 *   CUG_MODEL_SECONDS   stop early after this long
 *   CUG_MODEL_SEED      of the first one; each later one takes the next number
 */

#define DEFAULT_PROGRAMS 400
#define N_ACTIONS 60

static const struct
{
  void (*run) (Program *self);
  guint weight;
} actions[] = {
  { run_step, 6 },          { replace_buffer, 3 },  { read_buffer, 2 },
  { replace_stream, 1 },    { replace_graph, 2 },   { clone_graph, 2 },
  { reshape_graph, 2 },     { edit_graph, 6 },      { instantiate_graph, 6 },
  { launch_executable, 6 }, { edit_executable, 8 }, { update_executable, 6 },
  { rebind_executable, 8 }, { drop_executable, 1 },
};

static GString *story;
static struct sigaction usual_actions[NSIG];

/* So that a crash in the library tells its story as a failed assertion does. */
static void
tell_story (int number)
{
  G_GNUC_UNUSED gssize written = write (STDERR_FILENO, story->str, story->len);

  written = write (STDERR_FILENO, "\n", 1);
  sigaction (number, &usual_actions[number], NULL);
  raise (number);
}

static void
act (Program *self)
{
  guint total = 0, index = 0;

  for (guint i = 0; i < G_N_ELEMENTS (actions); i++)
    total += actions[i].weight;
  for (guint lot = choose (self, total); lot >= actions[index].weight; index++)
    lot -= actions[index].weight;

  actions[index].run (self);
}

static void
set_up (Program *self)
{
  CugDevice *device = test_get_device ();
  g_autoptr (CugMemoryResource) pinned = NULL;

  assert_ok (pinned = cug_pinned_memory_resource_new (device, &error));
  self->resources[0] = cug_device_get_memory_resource (device);
  self->resources[1] = new_tracker_of (self->resources[0]);
  self->resources[2] = new_tracker_of (pinned);
  assert_ok (self->resources[3] = g_initable_new (CUG_TYPE_DEVICE_MEMORY_RESOURCE, NULL, &error,
                                                  "device", device, "pooled", FALSE, NULL));

  self->mix = test_get_kernel (model_kernels, "mix");
  self->count_down = test_get_kernel (model_kernels, "count_down");
  self->blocks = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < N_STREAMS; i++)
    self->streams[i] = test_new_stream ();
}

/* Graphs and executables go first, while their launches may be pending. */
static void
finish (Program *self)
{
  for (guint i = 0; i < N_EXECUTABLES; i++)
    clear_executable (&self->executables[i]);
  for (guint i = 0; i < N_GRAPHS; i++)
    clear_definition (&self->graphs[i]);
  for (guint i = 0; i < N_BUFFERS; i++)
    {
      check_block (self, self->buffers[i]);
      drop_block (self, self->buffers[i]);
    }
  for (guint i = 0; i < N_STREAMS; i++)
    g_object_unref (self->streams[i]);

  assert_all_released (self->resources[1]);
  assert_all_released (self->resources[2]);
  for (guint i = 0; i < N_RESOURCES; i++)
    g_object_unref (self->resources[i]);

  g_object_unref (self->mix);
  g_object_unref (self->count_down);
  g_ptr_array_unref (self->blocks);
}

/* Makes the pools and the kernels, which stay for good. */
static void
warm_up (void)
{
  g_object_unref (test_get_kernel (model_kernels, "mix"));
  g_object_unref (test_allocate (1));
  g_object_unref (test_allocate_pinned (1));
}

static void
run_program (guint32 seed)
{
  g_autoptr (GRand) generator = g_rand_new_with_seed (seed);
  Program program = { generator, story };

  g_string_printf (story, "To repeat this program: CUG_MODEL_SEED=%u CUG_MODEL_PROGRAMS=1", seed);
  set_up (&program);
  replace_buffer (&program);
  replace_graph (&program);
  for (guint i = 0; i < N_ACTIONS; i++)
    act (&program);
  finish (&program);
}

static void
test_random_programs (void)
{
  guint64 count = get_setting ("CUG_MODEL_PROGRAMS", DEFAULT_PROGRAMS), done = 0;
  guint64 seconds = get_setting ("CUG_MODEL_SECONDS", G_MAXUINT32);
  guint32 seed = get_setting ("CUG_MODEL_SEED", 1);
  g_autoptr (GTimer) timer = g_timer_new ();
  CugCpuCounts before;

  warm_up ();
  before = take_census ();

  while (done < count && (done == 0 || g_timer_elapsed (timer, NULL) < (double) seconds))
    {
      run_program (seed + done++);
      assert_census (&before);
    }

  g_test_message ("%" G_GUINT64_FORMAT " programs agreed with the model", done);
}

int
main (int argc, char **argv)
{
  static const int signals[] = { SIGABRT, SIGSEGV, SIGTRAP };

  test_init (&argc, &argv);

  story = g_string_new (NULL);
  for (guint i = 0; i < G_N_ELEMENTS (signals); i++)
    sigaction (signals[i], &(struct sigaction){ .sa_handler = tell_story },
               &usual_actions[signals[i]]);

  add_test_and_strict_twin ("/model/random-programs", test_random_programs);
  return g_test_run ();
}
