// SPDX-License-Identifier: LGPL-2.1-or-later

// Runs the GTK example as it is. The first module schedules a visit to the second one's window.

import './reaction-visitor.js';
import '../../examples/js/reaction.js';
