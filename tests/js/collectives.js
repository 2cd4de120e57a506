// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {assert, assertEqual, assertRejects, skip, test} from './harness.js';
import {
    assertFails, capture, collect, device, download, instantiate, integers, stream,
} from './support.js';

Gio._promisify(Cug.Communicator, 'new_async', 'new_finish');

function generateId() {
    try {
        return Cug.Communicator.generate_id(device);
    } catch (error) {
        if (error.matches(Cug.CudaError, Cug.CudaError.NOT_SUPPORTED))
            skip(error.message);
        throw error;
    }
}

function viewOf(buffer) {
    return Cug.StridedView.new(buffer, Cug.DataType.INT32, [buffer.size / 4]);
}

test('/collectives/a-graph-keeps-its-communicator', () => {
    const communicator = Cug.Communicator.new(device, generateId(), 0, 1, null);
    const source = viewOf(integers(1, 2)), result = integers(0, 0);
    const graph = capture(builder => {
        communicator.all_reduce(source, viewOf(result), Cug.Reduction.SUM, builder);
        assert(builder.get_last_node() instanceof Cug.CollectiveNode, 'It is another node');
    });

    communicator.close();
    collect();
    instantiate(graph).launch(stream);
    assertEqual(download(result), [1, 2]);
    assertFails(() => communicator.broadcast(source, source, 0, stream), 'CLOSED', /closed/);
});

test('/collectives/async', async () => {
    const communicator = await Cug.Communicator.new_async(device, generateId(), 0, 1, null);
    const result = integers(0);

    communicator.exchange(viewOf(integers(7)), 0, viewOf(result), 0, stream);
    assertEqual([communicator.rank, communicator.size, ...download(result)], [0, 1, 7]);
    communicator.close();
    await assertRejects(Cug.Communicator.new_async(device, new Uint8Array(3), 0, 1, null),
        Cug.CudaError, Cug.CudaError.INVALID_ARGUMENT, /3 bytes/);
});
