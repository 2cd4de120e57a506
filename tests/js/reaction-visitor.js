// SPDX-License-Identifier: LGPL-2.1-or-later

// Uses the GTK example's window from within its main loop, and prints a line for each check passed.

import Gdk from 'gi://Gdk?version=4.0';
import Gio from 'gi://Gio';

import {HEIGHT, Simulation, WIDTH} from '../../examples/js/gray-scott.js';
import {assert, assertEqual} from './harness.js';
import {device, kernel, nextIteration, pinned, threads} from './support.js';

// Resolves with the next picture that the window shows, and the number of launches behind it.
function nextPicture(window) {
    return new Promise(resolve => {
        const handler = window.picture.connect('notify::paintable', ({paintable}) => {
            window.picture.disconnect(handler);
            resolve({png: paintable.save_to_png_bytes(), launches: window.simulation.run.launch_count});
        });
    });
}

// Brings a simulation that has no window to the same launch, and returns its picture.
async function catchUp(simulation, launches) {
    let pixels;

    while (simulation.run.launch_count < launches)
        pixels = await simulation.nextFrame();
    return Gdk.MemoryTexture.new(WIDTH, HEIGHT, Gdk.MemoryFormat.R8G8B8A8, pixels, 4 * WIDTH)
        .save_to_png_bytes();
}

async function checkFrames(window) {
    const first = await nextPicture(window), {paintable} = window.picture;
    const second = await nextPicture(window);

    assertEqual(second.launches, first.launches + 1);
    assert(!first.png.equal(second.png), 'The picture stands still');
    assert(first.png.equal(paintable.save_to_png_bytes()), 'A frame changed while it was shown');
    print('Each launch shows a new frame');
}

async function checkSlider(window) {
    const before = await nextPicture(window);

    assertEqual(window.slider.get_value(), 0.055);
    window.slider.set_value(0.03);

    const after = await nextPicture(window);
    const untouched = await Simulation.create(device), changed = await Simulation.create(device);

    await catchUp(changed, before.launches);
    changed.run.get_port('feed').set_value(0.03);
    assert(after.png.equal(await catchUp(changed, after.launches)),
        'The frame is not that of the slider’s value');
    assert(!after.png.equal(await catchUp(untouched, after.launches)),
        'The slider has no effect');
    print('The slider changes the next frame');
}

async function checkRestart(window) {
    await nextPicture(window);
    window.slider.set_value(0.055);
    window.button.emit('clicked');

    const {png} = await nextPicture(window);

    assert(png.equal(await catchUp(await Simulation.create(device), 1)), 'It did not start again');
    print('The button restarts it');
}

// Only the main loop opens the gate, so it could not get that far if it waited for the device.
async function checkMainLoop(window) {
    const gate = pinned.allocate(4, null), hold = kernel('hold');
    const open = new Int32Array(gate.map().toArray().buffer);
    const {stream, run} = window.simulation;

    // A kernel's first launch may wait for running kernels, so it comes first.
    open[0] = 1;
    hold.launch(stream, threads(1), [gate]);
    await stream.synchronize_async(null);

    const last = await nextPicture(window), {paintable} = window.picture;

    open[0] = 0;
    hold.launch(stream, threads(1), [gate]);
    try {
        for (const value of [0.04, 0.05, 0.06]) {
            await window.nextTick();
            window.slider.set_value(value);
            assertEqual(run.get_port('feed').number, value);
        }
        await window.nextTick();
        assertEqual(run.launch_count, last.launches + 1);
        assert(window.picture.paintable === paintable, 'The device was not held');
    } finally {
        open[0] = 1;
    }
    assertEqual((await nextPicture(window)).launches, last.launches + 1);
    print('The window works while the device is busy');
}

async function visit() {
    const application = Gio.Application.get_default();

    while (application.active_window === null)
        await nextIteration();

    const window = application.active_window;

    await checkFrames(window);
    await checkSlider(window);
    await checkRestart(window);
    await checkMainLoop(window);
    window.close();
}

setTimeout(() => visit().catch(error => {
    printerr(`${error}\n${error.stack}`);
    Gio.Application.get_default().quit();
}), 0);
