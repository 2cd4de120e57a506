/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-driver-private.h"
#include "support/support.h"

/* What all rows share. Both sides run with the context current. The raw side has a stream and a
 * pool of its own. */
typedef struct
{
  CugDevice *device;
  gboolean on_gpu;
  CugStream *stream;
  CugMemoryResource *memory;

  /* Only our side is measured, and .driver is NULL. The way to the driver leads through private
   * structs, which another build of the library lays out differently. */
  gboolean is_alone;

  CugDriver *driver;
  CUstream raw_stream;
  CUmemoryPool raw_pool;
} Bench;

extern Bench bench;

/* Calls the driver, and ends the run if that fails. It does nothing if our side is alone. */
#define RAW(function, ...)                                                                         \
  g_assert_cmpint (bench.is_alone ? CUDA_SUCCESS : bench.driver->function (__VA_ARGS__), ==,       \
                   CUDA_SUCCESS)

void bench_open (void);
void bench_close (void);
void bench_enter_context (void);
void bench_leave_context (void);

/* In microseconds. */
double bench_now (void);

CugBuffer *bench_allocate (guint64 size);
CugKernel *bench_compile (CugDevice *device, const char *source, const char *name);
void bench_synchronize (void);

/* The time of one of @count launches back to back, until the last is done. */
double bench_time_replays (CugGraphExec *exec, guint count);

/* Rows */

typedef double (*SampleFunc) (gpointer data);

typedef enum
{
  TARGET_NONE,
  TARGET_AT_MOST, /* ours <= bound */
  TARGET_OVER,    /* ours <= baseline + bound */
  TARGET_TIMES,   /* ours <= baseline * bound */
  TARGET_FASTER,  /* ours * bound <= baseline */
} TargetKind;

typedef struct
{
  const char *name;
  const char *unit; /* by default, microseconds */
  guint repeats;    /* a row with more than one also gets a warm-up */
  SampleFunc ours;
  SampleFunc baseline;       /* optional */
  const char *baseline_name; /* by default, the raw driver */
  TargetKind target;
  double bound;
  gboolean on_any_device;   /* otherwise the target is judged only on a GPU */
  gboolean without_context; /* for our side */
} Row;

void table_begin (const char *const *filters, const char *const *skipped, gboolean as_tsv);
gboolean table_wants (const char *name);

/* Samples both sides in turns and prints a line, if the row is wanted. Returns whether it was. */
gboolean table_measure (const Row *row, gpointer data);

/* Returns how many rows there were. */
guint table_end (void);

/* The raw side of a row of measure_calls(), for side_raw.py. NULL if there is no such row. */
gpointer raw_call_new (const char *name);
double raw_call_sample (gpointer call);
void raw_call_free (gpointer call);

/* The same for the first row of measure_ports(). */
gpointer raw_feed_new (void);
double raw_feed_sample (gpointer feed);
void raw_feed_free (gpointer feed);

void measure_calls (void);
void measure_memory (void);
void measure_graphs (void);
void measure_growth (void);
void measure_lowering (void);
void measure_network (void);
void measure_ports (void);
void measure_programs (void);
void measure_temporaries (void);
void measure_files (void);
void measure_collectives (void);
void measure_gstreamer (void);

/* All the pinned memory that the driver has handed out since measure_memory() began. */
gsize get_pinned_bytes (void);

/* The heap. A sanitizer brings an allocator of its own, and then it cannot be watched. */

gboolean heap_is_watched (void);
guint64 heap_count_allocations (void); /* so far, by this thread */
double heap_get_bytes_in_use (void);

/* The most bytes that were in use between the two calls, beyond those in use at the first. */
void heap_begin_peak (void);
double heap_end_peak (void);
