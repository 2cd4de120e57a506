// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

import {assert, assertEqual, test} from './harness.js';
import {
    assertFails, bytesOf, collect, device, download, integers, memory, pinned, stream, upload,
    whileHeld,
} from './support.js';

test('/memory/round-trip', () => {
    const values = Float32Array.from({length: 100000}, (_, i) => i / 4);
    const source = upload(values), copy = memory.allocate(source.size, null);

    source.copy_to(copy, stream);
    assertEqual(download(copy, Float32Array), values);
    assertEqual(copy.kind, Cug.MemoryKind.DEVICE);
    assertEqual(copy.memory_resource, memory);
});

test('/memory/empty', () => {
    const buffer = upload(new Uint8Array(0));

    buffer.fill(1, 4, stream);
    assertEqual(buffer.read(stream).get_size(), 0);
});

test('/memory/map-is-the-memory', () => {
    const buffer = pinned.allocate(8, null);
    const mapped = new Int32Array(buffer.map().toArray().buffer);

    mapped.set([3, 4]);
    buffer.slice(4, 4).fill(9, 4, stream);
    assertEqual(download(buffer), [3, 9]);
    assertEqual(mapped, [3, 9]);
});

test('/memory/copy-batch', () => {
    const first = integers(0), second = integers(0, 0);

    Cug.Buffer.copy_batch([first, second], [integers(1), integers(2, 3)], stream);
    assertEqual([...download(first), ...download(second)], [1, 2, 3]);
});

test('/memory/wrapped-address', () => {
    const owner = integers(1, 2, 3);

    assertEqual(download(Cug.Buffer.new_from_address(device, owner.address + 4, 8, owner)), [2, 3]);
});

test('/memory/released-by-the-collector', () => {
    const tracker = Cug.TrackingMemoryResource.new(memory);

    (() => tracker.allocate(1000, stream).fill(0, 1, stream))();
    assertEqual(tracker.peak_bytes, 1000);
    collect();
    assertEqual(tracker.current_bytes, 0);
});

test('/memory/construct-properties', () => {
    const limited = new Cug.DeviceMemoryResource({device, max_size: 1 << 20});

    assertEqual(limited.allocate(1024, null).size, 1024);
    assertFails(() => limited.allocate(2 << 20, null), 'OUT_OF_MEMORY');
});

test('/memory/fill/widths', () => {
    for (const Type of [Int8Array, Int16Array, Int32Array, BigInt64Array]) {
        const width = Type.BYTES_PER_ELEMENT;
        const buffer = upload(new Type(4));

        buffer.slice(width, 2 * width).fill(-2, width, stream);
        assertEqual(Array.from(download(buffer, Type), Number), [0, -2, -2, 0]);
    }
});

test('/memory/fill/bigint', () => {
    const buffer = memory.allocate(8, null);

    buffer.fill(0x0123456789abcdefn, 8, stream);
    assertEqual(download(buffer, BigInt64Array), [0x0123456789abcdefn]);
});

test('/memory/fill/pattern', () => {
    const buffer = memory.allocate(6, null);

    buffer.fill_pattern(Uint8Array.of(1, 2, 3), stream);
    assertEqual(download(buffer, Uint8Array), [1, 2, 3, 1, 2, 3]);
});

test('/memory/fill/view', () => {
    const buffer = upload(new Float32Array(4));
    const column = Cug.StridedView.new_strided(buffer, Cug.DataType.FLOAT32, [2], [8], 4);

    column.fill(0.5, stream);
    Cug.StridedView.new(buffer, Cug.DataType.FLOAT32, [1]).fill(2, stream);
    assertEqual(download(buffer, Float32Array), [2, 0.5, 0, 0.5]);
    assertEqual([...column.get_shape(), ...column.get_strides()], [2, 8]);
});

test('/memory/fill/number', () => {
    const buffer = memory.allocate(8, null);

    buffer.fill_number(1.5, Cug.DataType.FLOAT32, stream);
    assertFails(() => buffer.fill_number(1.5, Cug.DataType.INT32, stream), 'INVALID_ARGUMENT',
        /whole number/);
    assertFails(() => buffer.slice(0, 6).fill_number(1, Cug.DataType.INT32, stream),
        'INVALID_ARGUMENT', /multiple/);
    assertEqual(download(buffer, Float32Array), [1.5, 1.5]);
});

test('/memory/write-numbers', () => {
    const buffer = memory.allocate(8, null);
    const write = (numbers, type) => buffer.write_numbers(numbers, Cug.DataType[type], stream);

    write(Float32Array.of(9, 0.1, -2).subarray(1), 'FLOAT32');
    assertEqual(download(buffer, Float32Array), Float32Array.of(0.1, -2));
    write([1, -2, 3, 4], 'INT16');
    assertFails(() => write([5, 6, 7, 40000], 'INT16'), 'INVALID_ARGUMENT', /Element 3/);
    assertFails(() => write([5], 'INT16'), 'INVALID_ARGUMENT', /room for 4/);
    assertFails(() => write([5], 'NONE'), 'INVALID_ARGUMENT', /data type/);
    assertEqual(download(buffer, Int16Array), [1, -2, 3, 4]);
});

test('/memory/reads-reuse-one-array', () => {
    const source = memory.allocate(8, null), host = pinned.allocate(8, null);
    const values = new Float32Array(host.map().toArray().buffer);

    for (let i = 0; i < 3; i++) {
        source.fill_number(i + 0.5, Cug.DataType.FLOAT32, stream);
        source.copy_to(host, stream);
        host.synchronize();
        assertEqual(values, [i + 0.5, i + 0.5]);
    }
});

test('/memory/read-only', () => {
    const owner = integers(1);
    const wrapper = Cug.Buffer.new_from_address_read_only(device, owner.address, 4, owner);

    assertFails(() => wrapper.fill(0, 1, stream), 'INVALID_ARGUMENT', /read-only/);
    assertEqual(download(wrapper), [1]);
});

test('/memory/wait-check', async () => {
    const isCancelled = error => error.matches(Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED);
    let ended = false;

    await whileHeld(() => {
        const check = Cug.add_wait_check(() => false);

        try {
            stream.synchronize();
        } catch (error) {
            ended = isCancelled(error);
        }
        assert(Cug.remove_wait_check(check), 'The check is unknown');
    }, () => {});
    assert(ended, 'The wait went on');
});

test('/memory/errors', () => {
    const buffer = integers(7);

    assertFails(() => buffer.fill(256, 1, stream), 'INVALID_ARGUMENT', /256/);
    assertFails(() => buffer.slice(2, 4), 'INVALID_ARGUMENT');
    assertFails(() => buffer.write(bytesOf(new Int32Array(2)), stream), 'INVALID_ARGUMENT');
    assertEqual(download(buffer), [7]);

    buffer.close();
    assert(buffer.closed, 'The buffer is open');
    assertFails(() => buffer.read(stream), 'CLOSED');
    assertFails(() => new Cug.Buffer().read(stream), 'CLOSED');
});
