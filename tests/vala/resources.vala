// SPDX-License-Identifier: LGPL-2.1-or-later

void check_conformance (Cug.MemoryResource resource, int id, bool host_accessible) throws Error {
    assert_true (resource.device_id == id && resource.device_accessible);
    assert_true (resource.host_accessible == host_accessible);
    assert_true (resource.allocate (0).size == 0);

    var first = resource.allocate (8, stream);
    var second = resource.allocate (8);

    assert_true (first.size == 8 && first.memory_resource == resource);
    first.fill (1, 4, stream);
    second.fill (2, 4, stream);
    adding (first, 4).instantiate ().launch (stream);
    assert_integers (first, { 5, 1 });
    if (host_accessible) {
        assert_true (first.map ().compare (first.read (stream)) == 0);
    }

    assert_fails (
        new Cug.CudaError.INVALID_ARGUMENT ("slice"), () => resource.deallocate (first.slice (0, 4))
    );
    resource.deallocate (first, stream);
    assert_true (first.closed);

    resource.close ();
    assert_fails (new Cug.CudaError.CLOSED ("closed"), () => resource.allocate (4));
    assert_integers (second, { 2, 2 });
}

void add_resource_tests () {
    add_test ("/resources/conformance/device", () => {
        check_conformance (new Cug.DeviceMemoryResource (device), device.id, false);
    });
    add_test ("/resources/conformance/pinned", () => {
        check_conformance (new Cug.PinnedMemoryResource (device), -1, true);
    });
    add_test ("/resources/conformance/unified", () => {
        if (!lacks (UNIFIED_MEMORY)) {
            check_conformance (new Cug.UnifiedMemoryResource (device), device.id, true);
        }
    });
    add_test ("/resources/conformance/virtual", () => {
        if (!lacks (VIRTUAL_MEMORY)) {
            check_conformance (new Cug.VirtualMemoryResource (device), device.id, false);
        }
    });
    add_test ("/resources/conformance/graph", () => {
        check_conformance (new Cug.GraphMemoryResource (device), device.id, false);
    });
    add_test ("/resources/conformance/tracking", () => {
        check_conformance (new Cug.TrackingMemoryResource (memory), device.id, false);
    });
    add_test ("/resources/conformance/arena", () => {
        check_conformance (new ArenaResource (memory, 4096), device.id, false);
    });
    add_test ("/resources/conformance/pinned-arena", () => {
        check_conformance (
            new ArenaResource (new Cug.PinnedMemoryResource (device), 4096), -1, true
        );
    });

    add_test ("/resources/deallocates-after-the-last-use", () => {
        var arena = new ArenaResource (memory, 256);
        var buffer = arena.allocate (256);

        assert_fails (new Cug.CudaError.OUT_OF_MEMORY ("The arena"), () => arena.allocate (1));

        var gate = new Gate (() => buffer.fill (0, 4, stream));
        buffer.fill (1, 4, stream);
        buffer = null;
        device.collect (false);
        assert_true (arena.used == 256);

        gate.open ();
        device.collect (true);
        assert_true (arena.used == 0);
    });
}
