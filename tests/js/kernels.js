// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import GLib from 'gi://GLib';

import {assertEqual, test} from './harness.js';
import {
    assertFails, bytesOf, device, download, integers, kernel, memory, stream, threads, upload,
} from './support.js';

test('/kernels/arguments', () => {
    const seen = memory.allocate(7 * 8, null);
    const pair = new GLib.Bytes(bytesOf(Int32Array.of(2, 7)));
    const report = (...args) => {
        kernel('report').launch(stream, threads(1), [seen, ...args]);
        return download(seen, Float64Array);
    };

    assertEqual(report(2, -3, 2 ** 40, true, pair, null), [2, -3, 256, 0, 1, 5, -1]);
    assertEqual(report(2.5, 3, 2n ** 64n - 1n, false, pair, integers(8)),
        [2.5, 3, 2 ** 32 - 1, 2 ** 32 - 1, 0, 5, 8]);
});

test('/kernels/bad-arguments', () => {
    const values = integers(1);
    const floats = Cug.StridedView.new(values, Cug.DataType.FLOAT32, [1]);
    const launch = args => kernel('add').launch(stream, threads(1), args);

    for (const amount of [3.5, 2 ** 31, NaN, 'three', null, values, {}])
        assertFails(() => launch([values, amount]), 'INVALID_ARGUMENT', /1/);
    for (const args of [[], [values], [values, 1, 1], [4096, 1], [floats, 1]])
        assertFails(() => launch(args), 'INVALID_ARGUMENT');
    assertEqual(download(values), [1]);
});

test('/kernels/parameters', () => {
    const parameters = kernel('scale').get_parameters();

    assertEqual(parameters.map(parameter => parameter.get_kind()),
        [Cug.ParameterKind.POINTER, Cug.ParameterKind.SCALAR]);
    assertEqual(parameters[1].get_data_type(), Cug.DataType.FLOAT32);
});

test('/kernels/options', () => {
    const options = Cug.ProgramOptions.new(), value = integers(0);

    options.add_define('VALUE', '42');
    Cug.Program.new_full(device, '__global__ void set (int *x) { *x = VALUE; }', options)
        .get_kernel('set').launch(stream, threads(1), [value]);
    assertEqual(download(value), [42]);
});

test('/kernels/compile-error', () => {
    assertFails(() => Cug.Program.new(device, '__global__ void f () { unheard_of (); }'),
        'COMPILE', /unheard_of/);
});

test('/kernels/gemm', () => {
    const matrix = (...values) =>
        Cug.StridedView.new(upload(Float32Array.from(values)), Cug.DataType.FLOAT32, [2, 2]);
    const product = matrix(0, 0, 0, 0);

    Cug.Blas.new(device).gemm(matrix(1, 2, 3, 4), matrix(5, 6, 7, 8), product, 1, 0, stream);
    assertEqual(download(product.buffer, Float32Array), [19, 22, 43, 50]);
});
