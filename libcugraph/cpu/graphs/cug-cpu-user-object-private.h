/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-call-private.h"

/* These count the references of graphs and executables, which are apart from the caller's. */
CUuserObject cug_cpu_user_object_ref (CUuserObject self);
void cug_cpu_user_object_unref (CUuserObject self);
