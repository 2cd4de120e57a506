// SPDX-License-Identifier: LGPL-2.1-or-later

import GLib from 'gi://GLib';
import Gio from 'gi://Gio';

import {assert, assertEqual, assertMatches, runScript, runScriptUnder, skip, test} from './harness.js';

// A display of the test's own, with nothing of the user's desktop and no need for OpenGL.
const ON_XVFB = [
    'xvfb-run', '--auto-servernum', 'env', 'GDK_BACKEND=x11', 'GSK_RENDERER=cairo', 'GTK_A11Y=none',
    'DBUS_SESSION_BUS_ADDRESS=disabled:', 'GIO_USE_VFS=local', 'GSETTINGS_BACKEND=memory',
    'timeout', '200',
];

function runExample(name, ...args) {
    const {status, output} = runScript(`../../examples/js/${name}.js`, ...args);

    assert(status === 0, output);
    return output;
}

// Reads a PNG of one IDAT chunk with unfiltered RGB rows, as the example writes it.
function decodePng(contents) {
    const fields = new DataView(contents.buffer);
    const [width, height, length] = [16, 20, 33].map(offset => fields.getUint32(offset));
    const rows = Gio.MemoryOutputStream.new_resizable();
    const inflater = Gio.ConverterOutputStream.new(rows,
        Gio.ZlibDecompressor.new(Gio.ZlibCompressorFormat.ZLIB));

    assertEqual(contents.subarray(0, 8), [137, 80, 78, 71, 13, 10, 26, 10]);
    assertEqual(fields.getUint32(contents.length - 4), 0xae426082); // Every PNG's last checksum.
    inflater.write_all(contents.slice(41, 41 + length), null);
    inflater.close(null);
    return {width, height, rows: rows.steal_as_bytes().toArray()};
}

test('/examples/network', () => {
    assertMatches(runExample('network'), /Captured 6 kernels[^]*Batch 2/);
});

test('/examples/heat', () => {
    const folder = GLib.dir_make_tmp('cug-heat-XXXXXX'), path = `${folder}/the plate.png`;

    try {
        assertMatches(runExample('heat', path), /^Drew 120 frames with 120 launches/);

        const {width, height, rows} = decodePng(GLib.file_get_contents(path)[1]);
        const red = (x, y) => rows[y * (1 + 3 * width) + 1 + 3 * x];
        const [top, bottom] = [height / 4, 3 * height / 4];

        assertEqual(rows.length, height * (1 + 3 * width));
        for (const x of [width / 4, 3 * width / 4]) {
            for (const y of [top, bottom])
                assert(red(x, y) > red(0, 0) + 10, `The torch never passed ${x}, ${y}`);
        }
    } finally {
        GLib.unlink(path);
        GLib.rmdir(folder);
    }
});

test('/examples/heat/unwritable', () => {
    const {status, output} = runScript('../../examples/js/heat.js', '/dev/null/heat.png', '1');

    assertEqual(status, 1);
    assertMatches(output, /heat\.png/);
});

test('/examples/reaction', async () => {
    await import('gi://Gdk?version=4.0').catch(() => skip('GTK 4 is not installed'));
    if (GLib.find_program_in_path('xvfb-run') === null)
        skip('Xvfb is not installed');

    const {status, output} = runScriptUnder(ON_XVFB, 'child-reaction.js');

    assert(status === 0, output);
    assertMatches(output, /a new frame[^]*the next frame[^]*restarts[^]*the device is busy/);
});
