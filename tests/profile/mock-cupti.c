/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/mock-cupti.h"

#include <string.h>

#define EXPORT __attribute__ ((visibility ("default")))

#define INVALID_KIND 21
#define KIND(name) ((guint64) 1 << CUG_CUPTI_ACTIVITY_KIND_##name)

#define DECLARE(name, ...) EXPORT int cupti##name (__VA_ARGS__);
CUG_CUPTI_ACTIVITY_FUNCTIONS (DECLARE)
DECLARE (GetVersion, guint32 *version)
DECLARE (GetResultString, int result, const char **text)

EXPORT MockCupti mock_cupti = { .version = 130001 };

static CugCuptiRequestFunc request_buffer;

int
cuptiGetVersion (guint32 *version)
{
  *version = mock_cupti.version;
  return 0;
}

int
cuptiGetResultString (int result, const char **text)
{
  *text = "MOCK_REFUSAL";
  return 0;
}

int
cuptiActivityEnable (int kind)
{
  if (mock_cupti.refusal != 0)
    return mock_cupti.refusal;
  if (kind == CUG_CUPTI_ACTIVITY_KIND_KERNEL && mock_cupti.enabled & KIND (CONCURRENT_KERNEL))
    return CUG_CUPTI_ERROR_NOT_COMPATIBLE;

  mock_cupti.enabled |= (guint64) 1 << kind;
  return 0;
}

int
cuptiActivityDisable (int kind)
{
  mock_cupti.enabled &= ~((guint64) 1 << kind);
  return 0;
}

int
cuptiActivityRegisterCallbacks (CugCuptiRequestFunc request, CugCuptiDeliveryFunc deliver)
{
  request_buffer = request;
  mock_cupti.receiver = deliver;
  return 0;
}

int
cuptiActivityRegisterTimestampCallback (guint64 (*read_clock) (void))
{
  return 0;
}

int
cuptiActivityFlushAll (guint32 flags)
{
  size_t n_filled = mock_cupti.n_records * sizeof (MockRecord), size, most_records;
  guint8 *buffer;

  if (n_filled == 0)
    return 0;

  request_buffer (&buffer, &size, &most_records);
  memcpy (buffer, mock_cupti.records, n_filled);
  mock_cupti.n_records = 0;
  ((CugCuptiDeliveryFunc) mock_cupti.receiver) (NULL, 0, buffer, size, n_filled);
  return 0;
}

int
cuptiActivityGetNextRecord (guint8 *buffer, size_t n_filled, CugCuptiRecord **record)
{
  guint8 *next = *record != NULL ? (guint8 *) *record + sizeof (MockRecord) : buffer;

  if (next == buffer + n_filled)
    return CUG_CUPTI_ERROR_MAX_LIMIT_REACHED;

  *record = (gpointer) next;
  return (*record)->kind != 0 ? 0 : INVALID_KIND;
}

int
cuptiActivityGetNumDroppedRecords (CUcontext context, guint32 stream, size_t *count)
{
  *count = mock_cupti.n_dropped;
  mock_cupti.n_dropped = 0;
  return 0;
}

int
cuptiActivitySetAttribute (guint32 attribute, size_t *size, void *value)
{
  mock_cupti.body_buffer_size = *(size_t *) value;
  return 0;
}

int
cuptiGetGraphExecId (CUgraphExec exec, guint32 *id)
{
  *id = exec != NULL ? GPOINTER_TO_UINT (exec) : MOCK_EXEC_ID;
  return 0;
}

int
cuptiGetGraphNodeId (CUgraphNode node, guint64 *id)
{
  *id = 0;
  return 0;
}
