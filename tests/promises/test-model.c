/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

#include <signal.h>
#include <unistd.h>

/* Random programs against a model on the host. The model knows no flags, updates or files, so to
 * agree with it is to obey three laws: no flag changes a result, an updated executable does what a
 * fresh one would, and so does a graph that was saved and loaded.
 *
 *   CUG_MODEL_PROGRAMS  how many to run
 *   CUG_MODEL_SECONDS   stop early after this long
 *   CUG_MODEL_SEED      of the first one; each later one takes the next number
 *   CUG_MODEL_DRAWS     which of draw_names[] may be drawn: a list, `none`, or `all` but a list
 *   CUG_MODEL_INSPECT   with 1, describe each launch and check all buffers right after it
 */

#define DEFAULT_PROGRAMS 400
#define N_ACTIONS 60

static const struct
{
  void (*run) (Program *self);
  guint weight;
  Draws needs;
} actions[] = {
  { run_step, 6 },
  { replace_buffer, 3 },
  { read_buffer, 2 },
  { replace_stream, 1 },
  { replace_graph, 2 },
  { clone_graph, 2 },
  { reshape_graph, 2 },
  { edit_graph, 6 },
  { instantiate_graph, 6 },
  { launch_executable, 6 },
  { edit_executable, 8 },
  { update_executable, 6 },
  { rebind_executable, 8 },
  { drop_executable, 1 },
  { update_conditions, 2 },
  { set_graph_ports, 3, DRAW_PORTS },
  { set_executable_ports, 10, DRAW_PORTS },
  { share_workspace, 1, DRAW_TEMPORARIES },
  { reload_graph, 2, DRAW_FILES },
};

static const GDebugKey draw_names[] = {
  { "integers", DRAW_INTEGERS },
  { "tables", DRAW_TABLES },
  { "globals", DRAW_GLOBALS },
  { "wrappers", DRAW_WRAPPERS },
  { "setters", DRAW_SETTERS },
  { "conditions", DRAW_CONDITIONS },
  { "ports", DRAW_PORTS },
  { "temporaries", DRAW_TEMPORARIES },
  { "declarations", DRAW_DECLARATIONS },
  { "files", DRAW_FILES },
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

static guint
get_weight (const Program *self, guint action)
{
  return (actions[action].needs & ~self->draws) == 0 ? actions[action].weight : 0;
}

static void
act (Program *self)
{
  guint total = 0, index = 0;

  for (guint i = 0; i < G_N_ELEMENTS (actions); i++)
    total += get_weight (self, i);
  for (guint lot = choose (self, total); lot >= get_weight (self, index); index++)
    lot -= get_weight (self, index);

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

  self->blocks = g_ptr_array_new_with_free_func (g_free);
  self->kept = g_ptr_array_new_with_free_func (g_object_unref);
  self->temporaries = g_ptr_array_new ();
  for (guint i = 0; i < N_STREAMS; i++)
    self->streams[i] = test_new_stream ();
  if (may_draw (self, GLOBALS))
    choose_variable (self);
  if (may_draw (self, PORTS))
    make_factors (self);
  if (may_draw (self, DECLARATIONS))
    make_stand_ins (self);
}

/* Graphs and executables go first, while their launches may be pending. */
static void
finish (Program *self)
{
  for (guint i = 0; i < N_EXECUTABLES; i++)
    clear_executable (&self->executables[i]);
  for (guint i = 0; i < N_GRAPHS; i++)
    clear_definition (&self->graphs[i]);
  g_clear_object (&self->workspace);
  for (guint i = 0; i < N_BUFFERS; i++)
    {
      check_block (self, self->buffers[i]);
      drop_block (self, self->buffers[i]);
    }

  /* The library does not see the work that uses lent blocks and variables. */
  for (guint i = 0; i < N_STREAMS; i++)
    {
      if (self->draws & (DRAW_INTEGERS | DRAW_TABLES | DRAW_GLOBALS))
        assert_ok (cug_stream_synchronize (self->streams[i], &error));
      g_object_unref (self->streams[i]);
    }
  g_ptr_array_unref (self->kept);

  assert_all_released (self->resources[1]);
  assert_all_released (self->resources[2]);
  for (guint i = 0; i < N_RESOURCES; i++)
    g_object_unref (self->resources[i]);

  g_ptr_array_unref (self->temporaries);
  g_ptr_array_unref (self->blocks);
}

/* Makes the pools, the kernels and what saving reads memory through, which stay for good. */
static void
warm_up (Draws draws)
{
  load_kernels (draws);
  g_object_unref (test_allocate (1));
  g_object_unref (test_allocate_pinned (1));
  if (draws & DRAW_FILES)
    save_something ();
}

static Draws
get_allowed_draws (void)
{
  const char *setting = g_getenv ("CUG_MODEL_DRAWS");
  Draws draws = g_parse_debug_string (setting != NULL ? setting : "all", draw_names,
                                      G_N_ELEMENTS (draw_names));

  if (draws == 0 && g_strcmp0 (setting, "none") != 0)
    g_error ("CUG_MODEL_DRAWS names no kind of draw: try `help`, or `none`");
  return draws;
}

static void
begin_story (const Program *program, guint32 seed)
{
  const char *cpu_debug = g_getenv ("CUG_CPU_DEBUG");

  g_string_printf (story, "To repeat this program: CUG_MODEL_SEED=%u CUG_MODEL_PROGRAMS=1", seed);
  g_string_append (story, " CUG_MODEL_DRAWS=");
  for (guint i = 0; i < G_N_ELEMENTS (draw_names); i++)
    if (program->draws & draw_names[i].value)
      g_string_append_printf (story, "%s,", draw_names[i].key);

  if (program->draws == 0)
    g_string_append (story, "none");
  else
    g_string_truncate (story, story->len - 1);
  if (cpu_debug != NULL)
    g_string_append_printf (story, " CUG_CPU_DEBUG=%s", cpu_debug);
}

static void
run_program (guint32 seed, Draws allowed, const Arena *arena)
{
  g_autoptr (GRand) generator = g_rand_new_with_seed (seed);
  Program program = {
    .generator = generator,
    .log = story,
    /* Some kinds hide others, as an integer does that makes rebind refuse, so each is often off. */
    .draws = allowed & g_rand_int (generator),
    .inspects = get_setting ("CUG_MODEL_INSPECT", 0) != 0,
    .arena = arena,
  };

  begin_story (&program, seed);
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
  Draws allowed = get_allowed_draws ();
  CugCpuCounts before;
  Arena arena;

  warm_up (allowed);
  arena = make_arena ();
  before = take_census ();

  while (done < count && (done == 0 || g_timer_elapsed (timer, NULL) < (double) seconds))
    {
      run_program (seed + done++, allowed, &arena);
      assert_census (&before);
    }

  g_object_unref (arena.owner);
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
