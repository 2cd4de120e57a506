// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';
import GObject from 'gi://GObject';

import {assertEqual, assertThrows, test} from './harness.js';
import {Padded} from './padded.js';
import {
    assertFails, capture, collect, device, download, instantiate, kernel, memory, need, pinned,
    stream, threads, whileHeld,
} from './support.js';

const Faulty = GObject.registerClass(class Faulty extends Padded {
    vfunc_allocate(size, _stream) {
        return this.misbehave(size);
    }
});

const Incomplete = GObject.registerClass(class Incomplete extends Cug.MemoryResource {
    vfunc_allocate(size, target) {
        return memory.allocate(size, target);
    }
});

function checkConformance(resource, deviceId, hostAccessible) {
    assertEqual([resource.device_id, resource.device_accessible, resource.host_accessible],
        [deviceId, true, hostAccessible]);
    assertEqual(resource.allocate(0, null).size, 0);

    const first = resource.allocate(12, stream), second = resource.allocate(12, null);

    assertEqual([first.size, first.memory_resource], [12, resource]);
    first.fill(1, 4, stream);
    second.fill(2, 4, stream);
    instantiate(capture(builder => kernel('add').launch(builder, threads(3), [first, 4])))
        .launch(stream);
    assertEqual([...download(first), ...download(second)], [5, 5, 5, 2, 2, 2]);
    if (hostAccessible)
        assertEqual(new Int32Array(first.map().toArray().buffer), [5, 5, 5]);

    assertFails(() => resource.deallocate(first.slice(0, 4), null), 'INVALID_ARGUMENT');
    resource.deallocate(first, stream);
    assertFails(() => first.read(stream), 'CLOSED');

    resource.close();
    assertFails(() => resource.allocate(4, null), 'CLOSED');
    assertEqual(download(second), [2, 2, 2]);
}

for (const [name, create, {feature = null, onHost = false, hostAccessible = onHost} = {}] of [
    ['device', () => Cug.DeviceMemoryResource.new(device)],
    ['pinned', () => Cug.PinnedMemoryResource.new(device), {onHost: true}],
    ['unified', () => Cug.UnifiedMemoryResource.new(device),
        {feature: 'UNIFIED_MEMORY', hostAccessible: true}],
    ['virtual', () => Cug.VirtualMemoryResource.new(device), {feature: 'VIRTUAL_MEMORY'}],
    ['graph', () => Cug.GraphMemoryResource.new(device)],
    ['tracking', () => Cug.TrackingMemoryResource.new(pinned), {onHost: true}],
    ['subclass', () => new Padded()],
    ['tracked-subclass', () => Cug.TrackingMemoryResource.new(new Padded())],
]) {
    test(`/resources/conformance/${name}`, () => {
        if (feature !== null)
            need(feature);
        checkConformance(create(), onHost ? -1 : device.id, hostAccessible);
    });
}

test('/resources/deallocates-after-the-last-use', async () => {
    const resource = new Padded(), buffer = resource.allocate(4, null);

    await whileHeld(() => {
        buffer.fill(1, 4, stream);
        buffer.close();
        device.collect(false);
        assertEqual(resource.blocks.size, 1);
    }, () => buffer.fill(0, 4, stream));
    device.collect(true);
    assertEqual(resource.blocks.size, 0);
});

test('/resources/deallocates-outside-the-collector', () => {
    const resource = new Padded();

    (() => resource.allocate(4, null).fill(0, 4, stream))();
    assertEqual(resource.blocks.size, 1);
    collect();
    assertEqual(resource.blocks.size, 0);
});

test('/resources/incomplete', () => {
    assertFails(() => new Incomplete().allocate(4, null), 'NOT_SUPPORTED', /deallocate/);
});

test('/resources/faulty', () => {
    const resource = new Faulty();
    const allocate = () => resource.allocate(8, null);

    resource.misbehave = () => null;
    assertFails(allocate, 'OUT_OF_MEMORY', /no buffer/);

    resource.misbehave = size => memory.allocate(size / 2, null);
    assertFails(allocate, 'INVALID_ARGUMENT', /4 bytes/);

    resource.misbehave = () => {
        throw new GLib.Error(GLib.FileError, GLib.FileError.NOSPC, 'Over the quota');
    };
    assertThrows(allocate, GLib.FileError, GLib.FileError.NOSPC, /quota/);
});
