// SPDX-License-Identifier: LGPL-2.1-or-later

// Ends with live objects, a pending wait and callback, and an open capture.

import Cug from 'gi://Cug?version=1.0';

import {Padded} from './padded.js';
import {
    capture, device, instantiate, integers, kernel, pinned, stream, threads,
} from './support.js';

const values = integers(1, 2), lent = new Padded().allocate(8, null);
const graph = capture(recorder => {
    kernel('add').launch(recorder, threads(2), [values, 1]);
    recorder.add_callback(Cug.CallbackMode.MAIN_CONTEXT, () => {});
});
const run = instantiate(graph), builder = Cug.GraphBuilder.new(device);

globalThis.alive = [
    values, lent, graph, graph.get_nodes(), run, builder, stream.record(),
    pinned.allocate(4, null).map(), Cug.StridedView.new(values, Cug.DataType.INT32, [2]),
];

run.launch(stream);
values.read_async(stream, null);
stream.add_callback(Cug.CallbackMode.MAIN_CONTEXT, () => {});
builder.begin(Cug.CaptureMode.GLOBAL);
values.copy_to(lent, builder);
print('Leaving');
