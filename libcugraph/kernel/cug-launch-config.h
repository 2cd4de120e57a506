/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CugLaunchConfig:
 * @grid_x: the width of the grid, in blocks
 * @grid_y: its height
 * @grid_z: its depth
 * @block_x: the width of a block, in threads
 * @block_y: its height
 * @block_z: its depth
 * @shared_memory: the dynamic shared memory of a block, in bytes
 * @cluster_x: the width of a cluster in blocks, or 0 for no clusters
 * @cluster_y: its height
 * @cluster_z: its depth
 * @cooperative: whether all blocks run at once, so that the grid can synchronize
 *
 * How many threads run a [class@Kernel]: a grid of blocks, and the threads of each block. For one
 * thread to each element of an array, use [ctor@LaunchConfig.new_for_elements].
 *
 * ```c
 * g_autoptr (CugLaunchConfig) four_threads = cug_launch_config_new (1, 4);
 *
 * cug_kernel_launch (saxpy, stream, four_threads, CUG_ARGS (2.5, x, y), &error);
 * ```
 *
 * It is checked when it is used. [method@Kernel.suggest_config] gives one that fills the device.
 *
 * See [Launch configuration](kernels.html#launch-configuration).
 *
 * Since: 1.0
 */
struct _CugLaunchConfig
{
  guint grid_x;
  guint grid_y;
  guint grid_z;
  guint block_x;
  guint block_y;
  guint block_z;
  guint shared_memory;
  guint cluster_x;
  guint cluster_y;
  guint cluster_z;
  gboolean cooperative;

  /*< private >*/
  guint padding[5];
};

#define CUG_TYPE_LAUNCH_CONFIG (cug_launch_config_get_type ())

CUG_AVAILABLE_IN_1_0
GType cug_launch_config_get_type (void);
CUG_AVAILABLE_IN_1_0
CugLaunchConfig *cug_launch_config_new (guint grid, guint block);
CUG_AVAILABLE_IN_1_0
CugLaunchConfig *cug_launch_config_new_3d (
    guint grid_x, guint grid_y, guint grid_z, guint block_x, guint block_y, guint block_z);
CUG_AVAILABLE_IN_1_0
CugLaunchConfig *cug_launch_config_new_for_elements (guint64 n_elements);
CUG_AVAILABLE_IN_1_0
CugLaunchConfig *cug_launch_config_copy (const CugLaunchConfig *self);
CUG_AVAILABLE_IN_1_0
void cug_launch_config_free (CugLaunchConfig *self);
CUG_AVAILABLE_IN_1_0
void cug_launch_config_set_shared_memory (CugLaunchConfig *self, guint shared_memory);
CUG_AVAILABLE_IN_1_0
void cug_launch_config_set_cluster (CugLaunchConfig *self, guint x, guint y, guint z);
CUG_AVAILABLE_IN_1_0
void cug_launch_config_set_cooperative (CugLaunchConfig *self, gboolean cooperative);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugLaunchConfig, cug_launch_config_free)

/**
 * CUG_LAUNCH_CONFIG:
 * @grid: the number of blocks
 * @block: the number of threads in a block
 *
 * Points to a one-dimensional [struct@LaunchConfig] on the stack, in C.
 *
 * Since: 1.0
 */
#define CUG_LAUNCH_CONFIG(grid, block)                                                             \
  (&(CugLaunchConfig){ .grid_x = (grid),                                                           \
                       .grid_y = 1,                                                                \
                       .grid_z = 1,                                                                \
                       .block_x = (block),                                                         \
                       .block_y = 1,                                                               \
                       .block_z = 1 })

G_END_DECLS
