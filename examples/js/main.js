// SPDX-License-Identifier: LGPL-2.1-or-later

import GLib from 'gi://GLib';
import Gio from 'gi://Gio';
import System from 'system';

// Runs an async function in a main loop. A failure is printed, and ends the process.
export function runMain(main) {
    const loop = new GLib.MainLoop(null, false);
    let failure = null;

    main(...ARGV).catch(error => (failure = error)).finally(() => loop.quit());
    loop.run();

    if (failure !== null) {
        printerr(failure.message);
        System.exit(1);
    }
}

// The path is relative to the program's folder.
export function findFile(path) {
    return Gio.File.new_for_path(System.programPath).get_parent().resolve_relative_path(path);
}
