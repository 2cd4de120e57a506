// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';
import GObject from 'gi://GObject';

import {assert, assertEqual, assertMatches, test} from './harness.js';
import {
    assertFails, bytesOf, capture, collect, device, download, instantiate, integers, kernel, memory,
    stream, threads,
} from './support.js';

const temporaries = Cug.TemporaryMemoryResource.new(device);

const Slider = GObject.registerClass({
    Properties: {
        position: GObject.ParamSpec.double('position', '', '', GObject.ParamFlags.READWRITE,
            -100, 100, 0),
    },
}, class Slider extends GObject.Object {});

function add(values, amount, target) {
    kernel('add').launch(target, threads(2), [values, amount]);
}

function vector(...values) {
    return Cug.StridedView.new(integers(...values), Cug.DataType.INT32, [values.length]);
}

// Captures y = x + amount, by way of a temporary.
function shifting() {
    return capture(builder => {
        const x = builder.add_input('x', vector(1, 2)), y = builder.add_output('y', integers(0, 0));
        const sum = temporaries.allocate(8, builder);

        x.get_buffer().copy_to(sum, builder);
        add(sum, builder.add_input('amount', 10), builder);
        sum.copy_to(y.get_buffer(), builder);
    });
}

function resultOf(run) {
    return download(run.get_port('y').get_buffer());
}

test('/ports/launch-with-sets-values-that-stay', () => {
    const run = instantiate(shifting()), x = vector(5, 6), y = integers(0, 0);

    run.launch_with(stream, ['x', 'y', 'amount'], [x, y, 100]);
    assertEqual(download(y), [105, 106]);
    x.fill(1, stream);
    run.launch_with(stream, [], []);
    assertEqual(download(y), [101, 101]);
});

test('/ports/are-listed-and-read', () => {
    const run = instantiate(shifting()), view = vector(3, 4), buffer = integers(0, 0);
    const [x, y, amount] = run.get_ports();

    x.set_value(view);
    y.set_buffer(buffer);
    amount.set_value(7);
    collect();
    assertEqual([x.name, y.name, amount.name], ['x', 'y', 'amount']);
    assertEqual([x.direction, y.direction], [Cug.PortDirection.INPUT, Cug.PortDirection.OUTPUT]);
    assertEqual([x, y, amount].map(port => port.get_value()[1]), [view, buffer, 7]);
    assertEqual([x.get_view(), y.get_view(), amount.get_buffer()], [view, null, null]);
});

test('/ports/a-closed-one-has-no-value', () => {
    const run = instantiate(shifting()), ports = run.get_ports();

    run.close();
    assertEqual(ports.length, 3);
    for (const port of ports)
        assertFails(() => port.get_value(), 'CLOSED', /executable was closed/);
});

test('/ports/a-definition-has-its-own', () => {
    const graph = shifting(), earlier = instantiate(graph);

    graph.get_port('amount').set_value(20);
    earlier.launch(stream);
    assertEqual(resultOf(earlier), [11, 12]);
    instantiate(graph).launch(stream);
    assertEqual(resultOf(earlier), [21, 22]);
});

test('/ports/numbers-are-exact', () => {
    const graph = Cug.Graph.new(device), seen = memory.allocate(7 * 8, null);
    const pair = new GLib.Bytes(bytesOf(Int32Array.of(0, 0)));
    const ports = Object.entries({real: 0, small: 0, large: 0, flag: false})
        .map(([name, value]) => graph.add_input(name, value));

    graph.add_kernel([], kernel('report'), threads(1), [seen, ...ports, pair, null]);
    instantiate(graph).launch_with(stream, ports.map(port => port.name),
        [2.5, -3, 2n ** 64n - 1n, true]);
    assertEqual(download(seen, Float64Array), [2.5, -3, 2 ** 32 - 1, 2 ** 32 - 1, 1, 0, -1]);
});

test('/ports/a-slider-drives-a-number', () => {
    const run = instantiate(shifting()), port = run.get_port('amount'), slider = new Slider();
    const seen = [];

    slider.bind_property('position', port, 'number', GObject.BindingFlags.DEFAULT);
    port.connect('notify::number', () => seen.push(port.number));
    slider.position = 3;
    GLib.test_expect_message('Cug', GLib.LogLevelFlags.LEVEL_WARNING, '*“amount”*whole number*');
    port.number = 0.5;
    GLib.test_assert_expected_messages_internal('Cug', 'ports.js', 0, 'slider');
    run.launch(stream);
    assertEqual([...resultOf(run), ...seen], [4, 5, 3]);
});

test('/ports/a-bad-value-sets-none', () => {
    const run = instantiate(shifting()), closed = integers(0, 0);
    const launch = (name, value) => run.launch_with(stream, ['x', name], [vector(0, 0), value]);

    closed.close();
    for (const value of [integers(0), 1, null, 'text', {}])
        assertFails(() => launch('y', value), 'INVALID_ARGUMENT', /“y”/);
    for (const value of [0.5, 2 ** 31, NaN, null, integers(0)])
        assertFails(() => launch('amount', value), 'INVALID_ARGUMENT', /“amount”/);
    assertFails(() => launch('y', closed), 'CLOSED', /“y”/);
    assertFails(() => launch('z', 1), 'INVALID_ARGUMENT', /“z”.*“x”, “y”, “amount”/);
    assertFails(() => launch('x', vector(0, 0)), 'INVALID_ARGUMENT', /twice/);
    assertFails(() => run.launch_with(stream, ['x'], []), 'INVALID_ARGUMENT', /one for each/);
    run.launch(stream);
    assertEqual([...resultOf(run), run.launch_count], [11, 12, 1]);
});

test('/ports/executables-share-a-workspace', () => {
    const workspace = Cug.Workspace.new(device), graph = Cug.Graph.new(device);
    const temporary = graph.add_temporary(4096), result = memory.allocate(4096, null);
    const share = one => one.instantiate_with_workspace(Cug.InstantiateFlags.NONE, workspace);

    graph.add_memcpy([graph.add_memset([], temporary, 7, 4)], result, temporary, -1);
    const small = share(shifting()), large = share(graph);

    small.launch(stream);
    large.launch(stream);
    assertEqual([...resultOf(small), download(result)[1023], workspace.size], [11, 12, 7, 4096]);
    assertFails(() => temporary.read(stream), 'INVALID_ARGUMENT', /temporary/);
    workspace.close();
    assertFails(() => share(graph), 'CLOSED', /workspace/);
});

test('/ports/labels-find-nodes', () => {
    const values = integers(0, 0);
    const graph = capture(builder => {
        builder.push_label('layer3');
        builder.push_label('bias');
        add(values, 1, builder);
        builder.pop_label();
        builder.pop_label();
        add(values, 1, builder);
    });
    const [bias, last] = graph.get_nodes();

    assertEqual([bias.label, last.label], ['layer3/bias', null]);
    assertEqual(graph.find_nodes('layer3/*'), [bias]);
    assertMatches(bias.to_string(), /layer3\/bias/);
    last.label = 'head';

    const run = instantiate(graph);

    assertEqual(run.find_nodes('head'), run.get_nodes().slice(1));
    assert(run.keep_alive(new GObject.Object()), 'The owner was not kept');
});

test('/ports/a-declared-node-is-rebound', () => {
    const graph = Cug.Graph.new(device), old = integers(1), fresh = integers(5);
    const seen = memory.allocate(7 * 8, null), pair = new GLib.Bytes(new Uint8Array(8));
    const node = graph.add_kernel([], kernel('report'), threads(1),
        [seen, 0, 0, 0, false, pair, old]);

    node.declare_access([old], [seen]);
    node.rebind([old], [fresh]);
    instantiate(graph).launch(stream);
    assertEqual(download(seen, Float64Array)[6], 5);
    assertFails(() => Cug.Graph.new_from_handle(device, 0, null), 'INVALID_ARGUMENT', /handle/);
});

test('/ports/a-ledger-makes-a-block-a-port', () => {
    const old = integers(1, 2), fresh = integers(5, 6), address = old.get_address();
    let ledger, block;
    const graph = capture(builder => {
        ledger = Cug.Ledger.new(builder, null);
        block = ledger.add_block(address, old.get_size(), -1, -1, Cug.BlockFlags.PORT);
        assertEqual(ledger.mark(), 0);
        add(old, 10, builder);
        assertEqual(ledger.add_operator('shift', Cug.OperatorFlags.EXHAUSTIVE, [], [address]), 1);
    });

    ledger.relocate(null);
    assertEqual(ledger.get_fate(block), Cug.BlockFate.PORT);
    graph.add_input('x', ledger.get_port_memory(block));
    ledger.close();
    instantiate(graph).launch_with(stream, ['x'], [fresh]);
    assertEqual(graph.get_nodes()[0].label, 'shift');
    assertEqual([...download(old), ...download(fresh)], [1, 2, 15, 16]);
    assertFails(() => ledger.mark(), 'CLOSED', /ledger was closed/);
});
