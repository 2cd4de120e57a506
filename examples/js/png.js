// SPDX-License-Identifier: LGPL-2.1-or-later

import Gio from 'gi://Gio';

function bigEndian(word) {
    return [24, 16, 8, 0].map(shift => word >>> shift & 0xff);
}

function checksum(bytes) {
    let remainder = ~0;

    for (const byte of bytes) {
        remainder ^= byte;
        for (let bit = 0; bit < 8; bit++)
            remainder = remainder >>> 1 ^ (remainder & 1 ? 0xedb88320 : 0);
    }
    return ~remainder;
}

function chunk(type, data) {
    const body = [...new TextEncoder().encode(type), ...data];

    return [...bigEndian(data.length), ...body, ...bigEndian(checksum(body))];
}

function compressRows(pixels, rowSize) {
    const compressed = Gio.MemoryOutputStream.new_resizable();
    const output = Gio.ConverterOutputStream.new(compressed,
        Gio.ZlibCompressor.new(Gio.ZlibCompressorFormat.ZLIB, -1));

    // The 0 before a row says that it has no filter.
    for (let start = 0; start < pixels.length; start += rowSize)
        output.write_all(Uint8Array.of(0, ...pixels.subarray(start, start + rowSize)), null);
    output.close(null);
    return compressed.steal_as_bytes().toArray();
}

// Makes a PNG file's contents from rows of 8-bit RGB pixels.
export function encodePng(pixels, width, height) {
    return Uint8Array.from([
        137, 80, 78, 71, 13, 10, 26, 10,
        ...chunk('IHDR', [...bigEndian(width), ...bigEndian(height), 8, 2, 0, 0, 0]),
        ...chunk('IDAT', compressRows(pixels, 3 * width)),
        ...chunk('IEND', []),
    ]);
}
