/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-driver-private.h"

/* Stands between the library and the default device's driver, and makes one call fail. */
void faults_install (void);

/* The call after the next @n_calls fails with @result. */
void faults_arm (guint n_calls, CUresult result);
void faults_disarm (void);

/* The function that was made to fail since then, or NULL. */
const char *faults_get_victim (void);

/* How many streams, executables, modules, pools and pieces of memory were made and not given back. */
int faults_count_resources (void);
