/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#define CUG_INSIDE

#include "archive/code/cug-foreign-code.h"
#include "archive/cug-archive.h"
#include "collective/cug-communicator.h"
#include "core/cug-device.h"
#include "core/cug-event.h"
#include "core/cug-stream.h"
#include "core/cug-wait.h"
#include "cug-enums.h"
#include "cug-error.h"
#include "cug-types.h"
#include "cug-version.h"
#include "graph/cug-graph-builder.h"
#include "graph/cug-graph-exec.h"
#include "graph/cug-graph-memory-resource.h"
#include "graph/cug-graph.h"
#include "graph/cug-ledger.h"
#include "graph/cug-port.h"
#include "graph/cug-temporary-memory-resource.h"
#include "graph/cug-workspace.h"
#include "graph/nodes/cug-nodes.h"
#include "kernel/cug-arguments.h"
#include "kernel/cug-blas.h"
#include "kernel/cug-condition.h"
#include "kernel/cug-kernel.h"
#include "kernel/cug-launch-config.h"
#include "kernel/cug-program.h"
#include "memory/cug-buffer.h"
#include "memory/cug-memory-resource.h"
#include "memory/cug-pool-memory-resource.h"
#include "memory/cug-strided-view.h"
#include "memory/cug-tracking-memory-resource.h"
#include "memory/cug-virtual-memory-resource.h"
#include "profile/cug-profile-entry.h"
#include "profile/cug-profile.h"

#undef CUG_DECLARE_INTERNAL_TYPE
#undef CUG_INSIDE
