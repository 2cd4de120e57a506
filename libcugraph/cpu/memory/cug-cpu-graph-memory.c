/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-graph-memory-private.h"

/* Memory stays with its graph between launches, and with the device until it is trimmed. */
static CugCpuGauge used[CUG_CPU_MAX_DEVICES];
static CugCpuGauge reserved[CUG_CPU_MAX_DEVICES];

void
cug_cpu_graph_block_allocate (CugCpuBlock *block)
{
  CUdevice device = block->device;

  cug_cpu_block_allocate (block);
  if (block->graph.is_resident)
    return;

  block->graph.is_resident = TRUE;
  cug_cpu_gauge_set (&used[device], used[device].current + block->span.size);
  cug_cpu_gauge_set (&reserved[device], MAX (reserved[device].current, used[device].current));
}

void
cug_cpu_graph_block_retire (CugCpuBlock *block)
{
  if (block->graph.is_resident)
    used[block->device].current -= block->span.size;
  block->graph.is_resident = FALSE;
}

CUresult
cug_cpu_DeviceGetGraphMemAttribute (CUdevice device, CUgraphMem_attribute attribute, void *value)
{
  cuuint64_t *figure = value;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_device_check (device));
  CUG_CPU_REQUIRE (value != NULL);

  switch (attribute)
    {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT:
      *figure = used[device].current;
      return CUDA_SUCCESS;
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH:
      *figure = used[device].high;
      return CUDA_SUCCESS;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT:
      *figure = reserved[device].current;
      return CUDA_SUCCESS;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH:
      *figure = reserved[device].high;
      return CUDA_SUCCESS;
    default:
      return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult
cug_cpu_DeviceGraphMemTrim (CUdevice device)
{
  g_autoptr (GPtrArray) blocks = NULL;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_device_check (device));

  blocks = cug_cpu_list_blocks ();
  for (guint i = 0; i < blocks->len; i++)
    {
      CugCpuBlock *block = blocks->pdata[i];

      if (block->origin == CUG_CPU_ORIGIN_GRAPH && block->device == device &&
          block->graph.is_resident && block->n_holds == 0)
        {
          cug_cpu_block_drop_pages (block);
          cug_cpu_graph_block_retire (block);
        }
    }

  reserved[device].current = used[device].current;
  return CUDA_SUCCESS;
}
