// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {assertEqual, assertRejects, findFile, test} from './harness.js';
import {
    bytesOf, capture, collect, device, download, instantiate, integers, kernel, nextIteration,
    stream, threads, whileHeld,
} from './support.js';

// Each prepares a wait for the stream, and returns a function that starts it.
const waits = {
    device: () => cancellable => device.synchronize_async(cancellable),
    stream: () => cancellable => stream.synchronize_async(cancellable),
    event: () => cancellable => stream.record().synchronize_async(cancellable),
    read: buffer => cancellable => buffer.read_async(stream, cancellable),
    write: buffer => cancellable => buffer.write_async(new Uint8Array(4), stream, cancellable),
    launch: buffer => {
        const run = instantiate(capture(builder => buffer.fill(1, 4, builder)));

        return cancellable => run.launch_async(stream, cancellable);
    },
};

for (const [name, prepare] of Object.entries(waits)) {
    test(`/async/waits/${name}`, async () => {
        const start = prepare(integers(0));
        let finished = false, waiting;

        await whileHeld(async () => {
            waiting = start(null).then(() => (finished = true));
            await nextIteration();
            await nextIteration();
            assertEqual(finished, false);
        }, () => start(null));
        await waiting;
    });

    test(`/async/cancel/${name}`, async () => {
        const start = prepare(integers(0)), cancellable = new Gio.Cancellable();

        await whileHeld(async () => {
            const waiting = start(cancellable);

            cancellable.cancel();
            await assertRejects(waiting, Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED);
            assertEqual(stream.is_done(), false);
        }, () => start(null));
        await stream.synchronize_async(null);
    });
}

test('/async/pipeline', async () => {
    const source = '__global__ void twice (int *x) { x[threadIdx.x] *= 2; }';
    const program = await Cug.Program.new_async(device, source, null, null);
    const values = integers(0, 0);

    await values.write_async(bytesOf(Int32Array.of(3, 4)), stream, null);
    program.get_kernel('twice').launch(stream, threads(2), [values]);

    const bytes = await values.read_async(stream, null);

    assertEqual(new Int32Array(bytes.toArray().buffer), [6, 8]);
});

test('/async/linking', async () => {
    const file = Gio.File.new_for_path(findFile('kernels.cu')), options = Cug.ProgramOptions.new();

    options.set_relocatable(true);

    const part = await Cug.Program.new_from_file_async(device, file, options, null);
    const linked = await Cug.Program.link_async([part], null);
    const loaded = await Cug.Program.new_from_binary_async(device, linked.get_binary(), null, null);

    assertEqual(loaded.list_kernels().length, part.list_kernels().length);
});

test('/async/errors', async () => {
    const builder = Cug.GraphBuilder.new(device), cancelled = new Gio.Cancellable();

    await assertRejects(Cug.Program.new_async(device, 'unheard_of x;', null, null),
        Cug.CudaError, Cug.CudaError.COMPILE, /unheard_of/);

    cancelled.cancel();
    await assertRejects(Cug.Program.new_async(device, '', null, cancelled),
        Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED);

    builder.begin(Cug.CaptureMode.RELAXED);
    try {
        await assertRejects(builder.synchronize_async(null), Cug.CudaError, Cug.CudaError.CAPTURE);
    } finally {
        builder.abort();
    }
});

test('/async/callback', async () => {
    const values = integers(1);

    kernel('add').launch(stream, threads(1), [values, 1]);
    await new Promise(resolve => stream.add_callback(Cug.CallbackMode.MAIN_CONTEXT, resolve));
    assertEqual(download(values), [2]);
});

test('/async/host-node', async () => {
    const graph = Cug.Graph.new(device);
    let calls = 0;

    await new Promise(resolve => {
        graph.add_host([], Cug.CallbackMode.MAIN_CONTEXT, () => {
            if (++calls === 3)
                resolve();
        });

        const run = instantiate(graph);

        collect();
        for (let i = 0; i < 3; i++)
            run.launch(stream);
    });
    await stream.synchronize_async(null);
    assertEqual(calls, 3);

    // GJS keeps a callback only for as long as the object that was given it.
    graph.close();
});
