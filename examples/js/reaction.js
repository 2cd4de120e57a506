// SPDX-License-Identifier: LGPL-2.1-or-later

// Shows a running simulation in a GTK 4 window. Each frame is one launch of a graph, a slider is
// bound to one of its ports, and the main loop never waits for the device.
// Usage: gjs -m reaction.js

import Cug from 'gi://Cug?version=1.0';
import GObject from 'gi://GObject';
import Gdk from 'gi://Gdk?version=4.0';
import Gio from 'gi://Gio';
import Gtk from 'gi://Gtk?version=4.0';
import System from 'system';

import {HEIGHT, Simulation, WIDTH} from './gray-scott.js';

const ReactionWindow = GObject.registerClass(class ReactionWindow extends Gtk.ApplicationWindow {
    constructor(application) {
        super({application, title: 'Reaction and Diffusion'});

        const box = new Gtk.Box({orientation: Gtk.Orientation.VERTICAL}), bar = new Gtk.HeaderBar();

        this.button = new Gtk.Button({label: 'Restart'});
        this.picture = new Gtk.Picture({
            width_request: 2 * WIDTH, height_request: 2 * HEIGHT, vexpand: true,
        });
        this.slider = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0.028, 0.062, 0.001);
        this.slider.add_mark(0.030, Gtk.PositionType.BOTTOM, 'Spots');
        this.slider.add_mark(0.042, Gtk.PositionType.BOTTOM, 'Worms');
        this.slider.add_mark(0.055, Gtk.PositionType.BOTTOM, 'Coral');

        box.append(this.picture);
        box.append(this.slider);
        bar.pack_start(this.button);
        this.set_titlebar(bar);
        this.set_child(box);
    }

    async play(device) {
        this.simulation = await Simulation.create(device);
        this.button.connect('clicked', () => this.simulation.restart());

        // The slider starts at the port's number. From then on, each launch has the slider's.
        this.simulation.run.get_port('feed').bind_property('number', this.slider.adjustment, 'value',
            GObject.BindingFlags.SYNC_CREATE | GObject.BindingFlags.BIDIRECTIONAL);

        // Only one frame is under way at a time, so a slow device builds up no queue.
        while (this.visible) {
            const pixels = await this.simulation.nextFrame();

            this.picture.paintable =
                Gdk.MemoryTexture.new(WIDTH, HEIGHT, Gdk.MemoryFormat.R8G8B8A8, pixels, 4 * WIDTH);
            await this.nextTick();
        }
    }

    // Resolves when the display is ready for another frame.
    nextTick() {
        return new Promise(resolve => this.add_tick_callback(() => {
            resolve();
            return false;
        }));
    }
});

// Opening a GPU takes a moment, so it comes before the main loop.
const device = Cug.Device.get_default();
const application = new Gtk.Application({flags: Gio.ApplicationFlags.NON_UNIQUE});
let status = 0;

application.connect('activate', () => {
    const window = new ReactionWindow(application);

    window.present();
    window.play(device).catch(error => {
        printerr(error.message);
        status = 1;
        application.quit();
    });
});

System.exit(application.run([System.programInvocationName, ...ARGV]) || status);
