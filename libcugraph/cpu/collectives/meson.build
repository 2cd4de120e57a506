# SPDX-License-Identifier: LGPL-2.1-or-later

backend_sources += files(
  'cug-cpu-arithmetic.c',
  'cug-cpu-batch.c',
  'cug-cpu-group.c',
  'cug-cpu-nccl.c',
  'cug-cpu-rendezvous.c',
  'cug-cpu-transfer.c',
)
