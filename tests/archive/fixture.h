/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/ports.h"

/* Only another process proves a file. So a test saves one, and then runs again in a fresh process, whose
 * memory is at other addresses and is not zero. */

/* Makes a graph, or skips the test and returns NULL. */
typedef CugGraph *(*BuildFunc) (void);

/* Runs a graph, and asserts what it did. */
typedef void (*CheckFunc) (CugGraph *graph);

/* Adds a test that builds and saves a graph. @check gets the loaded one in a fresh process, and then the
 * original, which saving must not have changed. */
void add_round_trip (const char *path, BuildFunc build, CheckFunc check);

/* Also adds "/across-devices" @path, which moves the file between a GPU and the CPU device, both ways. */
void add_portable_round_trip (const char *path, BuildFunc build, CheckFunc check);

/* Runs the current test again in a fresh process, on @device or else on this one's, and asserts that it
 * passes. @variables is NULL, or names and values for its environment that end with NULL. */
void run_in_fresh_process (GFile *file, const char *device, const char *const *variables);

/* Starts that process, with its output in a pipe. */
GSubprocess *start_fresh_process (GFile *file, const char *device, const char *const *variables);

/* The file that such a process was given; NULL in any other. */
GFile *get_handed_file (void);

/* “cpu” on a GPU, and “cuda” on the CPU device. NULL unless both are here, with their compilers. */
const char *get_other_device (void);

/* A file that does not exist yet, in a folder of its own. Both go with the last reference. */
GFile *new_scratch_file (void);

/* Saves it in a new scratch file. */
GFile *save_graph (CugGraph *graph);
CugGraph *load_graph (GFile *file);

/* An archive with @graph as “main”, and what its file would hold. */
CugArchive *new_archive_of (CugGraph *graph);
GBytes *graph_to_bytes (CugGraph *graph);
CugGraph *graph_from_bytes (GBytes *bytes);

/* The first 32-bit integer of a memory port, of a graph or an executable. */
int read_port (gpointer owner, const char *name);
void write_port (gpointer owner, const char *name, int value);

/* Asserts that a memory port starts with these 32-bit integers. */
#define assert_port(owner, name, ...)                                                              \
  assert_port_starts_with (owner, name, (const int[]){ __VA_ARGS__ },                              \
                           sizeof ((const int[]){ __VA_ARGS__ }))

void assert_port_starts_with (gpointer owner, const char *name, gconstpointer data, gsize size);

/* Device memory that holds a copy of @data. */
CugBuffer *new_buffer_with (gconstpointer data, gsize size);

#define new_numbers(...)                                                                           \
  new_buffer_with ((const int[]){ __VA_ARGS__ }, sizeof ((const int[]){ __VA_ARGS__ }))

/* Its one input, “weights”, has so many bytes that are 1. */
CugGraph *new_graph_of_size (guint64 size);

/* A progress callback. */
void cancel_once_under_way (goffset done, goffset total, gpointer cancellable);

/* For the arguments that say what a new node comes after. */
#define AFTER_LAST(graph) CUG_AFTER (get_last_node (graph))
