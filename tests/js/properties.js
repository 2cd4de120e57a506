// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';
import GObject from 'gi://GObject';

import {assertEqual, test} from './harness.js';
import {device, download, instantiate, integers, kernel, stream, threads} from './support.js';

function watch(node) {
    const names = [];

    node.connect('notify', (_, spec) => names.push(spec.name));
    return names;
}

test('/properties/write-changes-the-launch-and-notifies-once', () => {
    const values = integers(0, 0), graph = Cug.Graph.new(device);
    const fill = graph.add_memset([], integers(0, 0), 1, 4);
    const add = graph.add_kernel([fill], kernel('add'), threads(1), [values, 10]);
    const notified = watch(fill);

    fill.value = 3;
    fill.value = 3;
    fill.destination = values;
    add.config = threads(2);
    instantiate(graph).launch(stream);
    assertEqual(download(values), [13, 13]);
    assertEqual(notified.sort(), ['destination', 'pattern', 'value']);
});

test('/properties/binding-drives-an-executable', () => {
    const number = integers(0), graph = Cug.Graph.new(device);
    const fill = graph.add_memset([], number, 1, 4);
    const run = instantiate(graph), node = run.get_node(fill);

    fill.bind_property('value', node, 'value', GObject.BindingFlags.DEFAULT);
    fill.bind_property('enabled', node, 'enabled', GObject.BindingFlags.DEFAULT);
    fill.value = 5;
    run.launch(stream);
    fill.enabled = false;
    fill.value = 6;
    run.launch(stream);
    assertEqual(download(number), [5]);
});

test('/properties/refusal-warns-and-changes-nothing', () => {
    const number = integers(0), closed = integers(0), graph = Cug.Graph.new(device);
    const fill = graph.add_memset([], number, 7, 1);
    const notified = watch(fill);

    closed.close();
    for (const pattern of ['*:value: *256 does not fit*', '*not NULL', '*:destination: *closed*'])
        GLib.test_expect_message('Cug', GLib.LogLevelFlags.LEVEL_WARNING, pattern);
    fill.value = 256;
    fill.destination = null;
    fill.destination = closed;
    GLib.test_assert_expected_messages_internal('Cug', 'properties.js', 0, 'refusal');
    assertEqual([fill.value, fill.destination, notified.length], [7, number, 0]);
});
