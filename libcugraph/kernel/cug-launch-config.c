/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-launch-config.h"

#define ELEMENTS_PER_BLOCK 256

G_DEFINE_BOXED_TYPE (CugLaunchConfig,
                     cug_launch_config,
                     cug_launch_config_copy,
                     cug_launch_config_free)

/**
 * cug_launch_config_new:
 * @grid: the number of blocks
 * @block: the number of threads in each
 *
 * Makes a one-dimensional configuration.
 *
 * Returns: (transfer full): the configuration
 *
 * Since: 1.0
 */
CugLaunchConfig *
cug_launch_config_new (guint grid, guint block)
{
  return cug_launch_config_new_3d (grid, 1, 1, block, 1, 1);
}

/**
 * cug_launch_config_new_3d:
 * @grid_x: the width of the grid, in blocks
 * @grid_y: its height
 * @grid_z: its depth
 * @block_x: the width of a block, in threads
 * @block_y: its height
 * @block_z: its depth
 *
 * Makes a configuration of up to three dimensions.
 *
 * Returns: (transfer full): the configuration
 *
 * Since: 1.0
 */
CugLaunchConfig *
cug_launch_config_new_3d (
    guint grid_x, guint grid_y, guint grid_z, guint block_x, guint block_y, guint block_z)
{
  return cug_launch_config_copy (&(CugLaunchConfig){
      .grid_x = grid_x,
      .grid_y = grid_y,
      .grid_z = grid_z,
      .block_x = block_x,
      .block_y = block_y,
      .block_z = block_z,
  });
}

/**
 * cug_launch_config_new_for_elements:
 * @n_elements: how many threads are needed
 *
 * Makes a configuration with at least one thread for each element, in blocks of 256. The kernel
 * must ignore the threads that are left over.
 *
 * Returns: (transfer full): the configuration
 *
 * Since: 1.0
 */
CugLaunchConfig *
cug_launch_config_new_for_elements (guint64 n_elements)
{
  guint64 blocks = n_elements > 0 ? (n_elements - 1) / ELEMENTS_PER_BLOCK + 1 : 1;

  /* A grid that is cut to G_MAXUINT is still too large for any device, and so is refused. */
  return cug_launch_config_new (MIN (blocks, G_MAXUINT), ELEMENTS_PER_BLOCK);
}

/**
 * cug_launch_config_copy:
 * @self: a configuration
 *
 * Copies a configuration.
 *
 * Returns: (transfer full): the copy
 *
 * Since: 1.0
 */
CugLaunchConfig *
cug_launch_config_copy (const CugLaunchConfig *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return g_memdup2 (self, sizeof *self);
}

/**
 * cug_launch_config_free: (skip)
 * @self: a configuration
 *
 * Frees a configuration.
 *
 * Since: 1.0
 */
void
cug_launch_config_free (CugLaunchConfig *self)
{
  g_free (self);
}

/**
 * cug_launch_config_set_shared_memory:
 * @self: a configuration
 * @shared_memory: the size in bytes
 *
 * Sets the size of a block's `extern __shared__` array. More than 48 KiB needs no other step.
 *
 * Since: 1.0
 */
void
cug_launch_config_set_shared_memory (CugLaunchConfig *self, guint shared_memory)
{
  g_return_if_fail (self != NULL);

  self->shared_memory = shared_memory;
}

/**
 * cug_launch_config_set_cluster:
 * @self: a configuration
 * @x: the width of a cluster in blocks, or 0 for no clusters
 * @y: its height
 * @z: its depth
 *
 * Groups the blocks in clusters, whose size must divide the grid's.
 *
 * Since: 1.0
 */
void
cug_launch_config_set_cluster (CugLaunchConfig *self, guint x, guint y, guint z)
{
  g_return_if_fail (self != NULL);

  self->cluster_x = x;
  self->cluster_y = y;
  self->cluster_z = z;
}

/**
 * cug_launch_config_set_cooperative:
 * @self: a configuration
 * @cooperative: whether all blocks run at once
 *
 * Lets the kernel synchronize its whole grid, which must then fit on the device.
 *
 * Since: 1.0
 */
void
cug_launch_config_set_cooperative (CugLaunchConfig *self, gboolean cooperative)
{
  g_return_if_fail (self != NULL);

  self->cooperative = cooperative != FALSE;
}
