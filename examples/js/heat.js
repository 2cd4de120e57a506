// SPDX-License-Identifier: LGPL-2.1-or-later

// A torch draws a figure of eight on a plate, and the heat spreads. Each frame is one launch of a
// graph from the main loop, and only the torch's argument changes. The last frame becomes a PNG.
// Usage: gjs -m heat.js [FILE [FRAMES]]

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';
import Gio from 'gi://Gio';

import {findFile, runMain} from './main.js';
import {encodePng} from './png.js';

Gio._promisify(Cug.GraphExec.prototype, 'launch_async');

const WIDTH = 384, HEIGHT = 256;
const FRAMES_PER_LAP = 120;
const PHASE_ARGUMENT = 3;

// Returns the graph of a frame, and the node of its torch.
function captureFrame(stream, pixels) {
    const {device} = stream;
    const program = Cug.Program.new_from_file(device, findFile('heat.cu'), null);
    const [torch, diffuse, paint] = ['torch', 'diffuse', 'paint'].map(n => program.get_kernel(n));
    const [plate, spare] = [0, 1].map(
        () => device.get_memory_resource().allocate(WIDTH * HEIGHT * 4, stream));
    const config = Cug.LaunchConfig.new_3d(WIDTH / 32, HEIGHT / 8, 1, 32, 8, 1);
    const builder = Cug.GraphBuilder.new(device);

    plate.fill(0, 4, stream);

    builder.begin(Cug.CaptureMode.RELAXED);
    torch.launch(builder, config, [plate, WIDTH, HEIGHT, 0]);
    const torchNode = builder.last_node;

    for (let step = 0; step < 3; step++) {
        diffuse.launch(builder, config, [plate, spare, WIDTH, HEIGHT]);
        diffuse.launch(builder, config, [spare, plate, WIDTH, HEIGHT]);
    }
    paint.launch(builder, config, [plate, pixels, WIDTH]);
    return [builder.end(), torchNode];
}

runMain(async (path = 'heat.png', count = FRAMES_PER_LAP) => {
    const frames = Number(count);

    if (!Number.isInteger(frames) || frames < 1)
        throw new Error(`FRAMES is a whole number from 1 on, not “${count}”`);

    const device = Cug.Device.get_default();
    const stream = Cug.Stream.new(device);
    const pixels = Cug.PinnedMemoryResource.new(device).allocate(WIDTH * HEIGHT * 3, stream);
    const [graph, torchNode] = captureFrame(stream, pixels);
    const run = graph.instantiate(Cug.InstantiateFlags.NONE);
    const torch = run.get_node(torchNode);

    // The main loop runs while the device works. A window would show the pixels after each await.
    for (let frame = 0; frame < frames; frame++) {
        torch.set_argument(PHASE_ARGUMENT, frame / FRAMES_PER_LAP);
        await run.launch_async(stream, null);
    }

    GLib.file_set_contents(path, encodePng(pixels.map().toArray(), WIDTH, HEIGHT));
    print(`Drew ${frames} frames with ${run.launch_count} launches on ${device.name}: ${path}`);
});
