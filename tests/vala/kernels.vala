// SPDX-License-Identifier: LGPL-2.1-or-later

void add_kernel_tests () {
    add_test ("/kernels/arguments", () => {
        var seen = memory.allocate (7 * sizeof (double));
        int[] fields = { 2, 7 };
        var pair = new Bytes ((uint8[]) fields);
        Cug.Buffer? nothing = null;
        double[] first = { 2, -3, 256, 0, 1, 5, -1 };
        double[] second = { 2.5, 3, uint32.MAX, uint32.MAX, 0, 5, 8 };

        launch ("report", stream, { seen, 2, (int8) (-3), (size_t) 1 << 40, true, pair, nothing });
        assert_bytes (seen, (uint8[]) first);
        launch ("report", stream, { seen, 2.5f, 3.0, uint64.MAX, false, pair, integers ({ 8 }) });
        assert_bytes (seen, (uint8[]) second);
    });

    add_test ("/kernels/bad-arguments", () => {
        var values = integers ({ 1 });
        var refusal = new Cug.CudaError.INVALID_ARGUMENT ("add");
        Value[] amounts = { 3.5, uint.MAX, "three", values };

        foreach (var amount in amounts) {
            assert_fails (refusal, () => launch ("add", stream, { values, amount }));
        }
        assert_fails (refusal, () => launch ("add", stream, {}));
        assert_integers (values, { 1 });
    });

    add_test ("/kernels/arguments-are-not-leaked", () => {
        var tracker = new Cug.TrackingMemoryResource (memory);

        launch ("add", stream, { tracker.allocate (4), 1 });
        device.collect (true);
        assert_true (tracker.peak_bytes == 4 && tracker.current_bytes == 0);
    });

    add_test ("/kernels/parameters", () => {
        var parameters = program.get_kernel ("scale").get_parameters ();

        assert_true (parameters.length == 2 && parameters[0].get_kind () == POINTER);
        assert_true (parameters[1].get_data_type ().get_size () == sizeof (float));
        assert_true ("scale" in program.list_kernels ());
    });

    add_test ("/kernels/options-and-shape", () => {
        var options = new Cug.ProgramOptions ();
        var count = integers ({ 0 });
        var source = "__global__ void vote (int *x) { atomicAdd (x, VOTES); }";

        options.add_define ("VOTES", "10");
        new Cug.Program.full (device, source, options).get_kernel ("vote")
            .launch (stream, new Cug.LaunchConfig.@3d (1, 2, 1, 1, 1, 3), { count });
        assert_integers (count, { 60 });
    });

    add_test ("/kernels/compile-error", () => {
        assert_fails (
            new Cug.CudaError.COMPILE ("unheard_of"),
            () => new Cug.Program (device, "unheard_of x;")
        );
    });
}
