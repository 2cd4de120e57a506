// SPDX-License-Identifier: LGPL-2.1-or-later

void add_memory_tests () {
    add_test ("/memory/round-trip", () => {
        var source = integers ({ 1, 2, 3 });
        var copy = memory.allocate (source.size);

        source.copy_to (copy, stream);
        assert_integers (copy, { 1, 2, 3 });
        assert_true (copy.kind == DEVICE && copy.memory_resource == memory);
        assert_true (memory.allocate (0).read (stream).length == 0);
    });

    add_test ("/memory/copy-batch", () => {
        var both = integers ({ 0, 0 });

        Cug.Buffer.copy_batch (
            { both.slice (0, 4), both.slice (4, 4) }, { integers ({ 1 }), integers ({ 2 }) }, stream
        );
        assert_integers (both, { 1, 2 });
    });

    add_test ("/memory/wrapped-address", () => {
        var owner = integers ({ 1, 2, 3 });
        var wrapped = new Cug.Buffer.from_address (device, owner.address + 4, 8, owner);

        assert_integers (wrapped, { 2, 3 });
    });

    add_test ("/memory/numbers", () => {
        var both = integers ({ 0, 0 });
        var wrapped = new Cug.Buffer.from_address_read_only (device, both.address, 8, both);
        var check = Cug.add_wait_check (() => true);

        both.write_numbers ({ 1, 2 }, INT32, stream);
        both.slice (4, 4).fill_number (7.0, INT32, stream);
        both.synchronize ();
        assert_true (Cug.remove_wait_check (check));
        assert_integers (wrapped, { 1, 7 });
    });

    add_test ("/memory/construct-properties", () => {
        var limited = (Cug.MemoryResource) Object.new (
            typeof (Cug.DeviceMemoryResource), device: device, max_size: (uint64) 1 << 20
        );

        assert_true (limited.allocate (1024).size == 1024);
        assert_fails (new Cug.CudaError.OUT_OF_MEMORY (""), () => limited.allocate (2 << 20));
    });

    add_test ("/memory/fill/widths", () => {
        for (uint width = 1; width <= 8; width *= 2) {
            var expected = new uint8[3 * width];
            var buffer = upload (expected);

            buffer.slice (width, width).fill (-2, width, stream);
            for (uint i = 0; i < width; i++) {
                expected[width + i] = i == 0 ? 0xfe : 0xff;
            }
            assert_bytes (buffer, expected);
        }
    });

    add_test ("/memory/fill/pattern", () => {
        var buffer = memory.allocate (6);

        buffer.fill_pattern (new Bytes ({ 1, 2, 3 }), stream);
        assert_bytes (buffer, { 1, 2, 3, 1, 2, 3 });
    });

    add_test ("/memory/fill/view", () => {
        var buffer = integers ({ 0, 0, 0, 0 });
        var column = new Cug.StridedView.strided (buffer, FLOAT32, { 2 }, { 8 }, 4);
        float[] expected = { 2, 0.5f, 0, 0.5f };

        column.fill (0.5, stream);
        new Cug.StridedView (buffer, FLOAT32, { 1 }).fill (2, stream);
        assert_bytes (buffer, (uint8[]) expected);
        assert_true (column.get_shape ().length == 1 && column.get_strides ()[0] == 8);
    });

    add_test ("/memory/errors", () => {
        var buffer = integers ({ 7 });

        assert_fails (
            new Cug.CudaError.INVALID_ARGUMENT ("256"), () => buffer.fill (256, 1, stream)
        );
        assert_integers (buffer, { 7 });
        buffer.close ();
        assert_fails (new Cug.CudaError.CLOSED ("closed"), () => buffer.read (stream));
    });
}
