/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Whether MemAddressReserve has set @address aside. */
gboolean cug_cpu_address_is_reserved (guint64 address);
