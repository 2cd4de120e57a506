// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {assert, assertEqual, assertMatches, assertRejects, test} from './harness.js';
import {
    assertFails, capture, collect, download, instantiate, integers, kernel, stream, threads,
} from './support.js';

Gio._promisify(Cug.GraphExec.prototype, 'profile_async');

// Each launch adds 11.
function adding(number) {
    return instantiate(capture(builder => {
        for (const [name, amount] of [['one', 1], ['ten', 10]]) {
            kernel('add').launch(builder, threads(1), [number, amount]);
            builder.get_last_node().set_name(name);
        }
    }));
}

function listEntries(profile) {
    return Array.from({length: profile.get_n_items()}, (_, i) => profile.get_item(i));
}

test('/profiles/is-a-list-model', () => {
    const number = integers(0), profile = adding(number).profile(stream, 3);

    collect();

    const entries = listEntries(profile);

    assertEqual(download(number), [33]);
    assert(profile instanceof Gio.ListModel, 'It is no list model');
    assertEqual(profile.get_item_type().name, 'CugProfileEntry');
    assertEqual(entries.map(entry => entry.node.name).sort(), ['one', 'ten']);
    assertEqual(entries.map(entry => [entry.count, entry.critical]).flat(), [3, true, 3, true]);
    assert(entries[0].total_time >= entries[1].total_time, 'The longest is not first');
    assert(profile.launch_time >= entries[0].mean_time, 'A node outlasts its launch');
    assertEqual([profile.launches, profile.get_item(2)], [3, null]);
});

test('/profiles/reports', () => {
    const profile = adding(integers(0)).profile(stream, 2);
    const runs = JSON.parse(profile.to_trace()).traceEvents.filter(event => event.ph === 'X');

    assertMatches(profile.to_string(), /^2 launches on [^]*“ten”/);
    assertMatches(profile.to_dot(), /^digraph [^]*ten/);
    assertEqual(runs.map(run => run.name), ['one', 'ten', 'one', 'ten']);
});

test('/profiles/async', async () => {
    const number = integers(0), pending = adding(number).profile_async(stream, 4, null);

    collect();
    assertEqual(listEntries(await pending).map(entry => entry.count), [4, 4]);
    assertEqual(download(number), [44]);
});

test('/profiles/refusals-launch-nothing', async () => {
    const number = integers(0), run = adding(number), cancelled = new Gio.Cancellable();

    cancelled.cancel();
    assertFails(() => run.profile(stream, 0), 'INVALID_ARGUMENT', /0 launches/);
    await assertRejects(run.profile_async(stream, 0, null),
        Cug.CudaError, Cug.CudaError.INVALID_ARGUMENT, /0 launches/);
    await assertRejects(run.profile_async(stream, 1, cancelled),
        Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED);
    assertEqual(download(number), [0]);
});
