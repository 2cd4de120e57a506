// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {assert, assertEqual, assertRejects, runScript, test} from './harness.js';
import {
    assertFails, capture, collect, device, download, instantiate, integers, kernel, stream, threads,
    whileHeld,
} from './support.js';

for (const saver of [Cug.Archive, Cug.Graph]) {
    Gio._promisify(saver, 'new_from_file_async');
    Gio._promisify(saver.prototype, 'save_async');
}
Gio._promisify(Cug.Archive, 'new_from_bytes_async');
Gio._promisify(Cug.Archive.prototype, 'to_bytes_async');

// Captures y = x + amount.
function shifting(amount) {
    const x = integers(1, 2), y = integers(0, 0);

    return capture(builder => {
        builder.add_input('x', x);
        builder.add_output('y', y);
        x.copy_to(y, builder);
        kernel('add').launch(builder, threads(2), [y, amount]);
    });
}

function resultOf(graph) {
    const run = instantiate(graph);

    run.launch(stream);
    return download(run.get_port('y').get_buffer());
}

function testWithFile(path, body) {
    test(path, async () => {
        const [file] = Gio.File.new_tmp('cug-XXXXXX.cug');

        try {
            await body(file);
        } finally {
            file.delete(null);
        }
    });
}

// Awaits what `start` makes of a progress callback, which must have been told of the end.
async function withProgress(start) {
    const reports = [], finished = start((done, total) => reports.push(done / total));

    collect();

    const result = await finished;

    assert(reports.every((part, i) => i === 0 || part >= reports[i - 1]), `${reports} goes back`);
    assertEqual(reports.at(-1), 1);
    return result;
}

testWithFile('/saving/another-process-loads', file => {
    shifting(10).save(file, stream, null);

    const {status, output} = runScript('child-load.js', file.get_path());

    assertEqual([status, output], [0, '15,16\n']);
});

test('/saving/named-graphs-in-bytes', () => {
    const archive = Cug.Archive.new(device);

    archive.add_graph('small', shifting(1));
    archive.add_graph('large', shifting(100));

    const loaded = Cug.Archive.new_from_bytes(device, archive.to_bytes(stream).toArray());

    assertEqual(loaded.list_graphs(), ['small', 'large']);
    assertEqual(resultOf(loaded.get_graph('large')), [101, 102]);
    assertFails(() => loaded.get_graph('main'), 'INVALID_ARGUMENT', /small.*large/);
    loaded.close();
    assertFails(() => loaded.get_graph('small'), 'CLOSED');
});

testWithFile('/saving/inspect', file => {
    shifting(10).save(file, stream, null);

    const [graph] = Cug.Archive.inspect(file, null).recursiveUnpack().graphs;

    assertEqual([graph.name, graph.nodes.kernel], ['main', 1]);
    assertEqual(graph.ports.map(port => `${port.name} ${port.size}`), ['x 8', 'y 8']);
});

testWithFile('/saving/async/progress', async file => {
    await withProgress(report => shifting(10).save_async(file, stream, null, report));

    const first = await withProgress(
        report => Cug.Archive.new_from_file_async(device, file, null, report));
    const bytes = await withProgress(report => first.to_bytes_async(stream, null, report));
    const second = await withProgress(
        report => Cug.Archive.new_from_bytes_async(device, bytes, null, report));

    file.delete(null);
    await withProgress(report => second.save_async(file, stream, null, report));

    const graph = await withProgress(
        report => Cug.Graph.new_from_file_async(device, file, null, report));

    assertEqual(resultOf(graph), [11, 12]);
});

testWithFile('/saving/async/cancel-leaves-the-old-file', async file => {
    const old = shifting(10), graph = shifting(20), cancellable = new Gio.Cancellable();

    await whileHeld(async () => {
        const saving = graph.save_async(file, stream, cancellable, null);

        cancellable.cancel();
        await assertRejects(saving, Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED);
    }, () => old.save_async(file, stream, null, null));
    assertEqual(resultOf(Cug.Graph.new_from_file(device, file, null)), [11, 12]);
});

testWithFile('/saving/async/error', async file => {
    await assertRejects(Cug.Graph.new_from_file_async(device, file, null, null),
        Cug.CudaError, Cug.CudaError.INVALID_ARGUMENT, /empty/);
});
