// SPDX-License-Identifier: LGPL-2.1-or-later

// Each launch adds 11.
Cug.GraphExec adding_eleven (Cug.Buffer number) throws Error {
    var graph = capture (builder => {
        launch ("add", builder, { number, 1 });
        launch ("add", builder, { number, 10 });
    });

    return graph.instantiate ();
}

void assert_two_kernels (ListModel profile, uint launches) {
    double longest = double.INFINITY;

    assert_true (profile.get_item_type () == typeof (Cug.ProfileEntry));
    assert_cmpuint (profile.get_n_items (), EQ, 2);
    for (uint i = 0; i < 2; i++) {
        var entry = (Cug.ProfileEntry) profile.get_item (i);
        Cug.Node? node = entry.node;

        assert_true (node is Cug.KernelNode && entry.critical && "add" in entry.description);
        assert_true (entry.count == launches);
        assert_true (0 < entry.mean_time < entry.total_time <= longest);
        longest = entry.total_time;
    }
}

void add_profile_tests () {
    add_test ("/profiles/is-a-list-model", () => {
        var number = integers ({ 0 });
        var profile = adding_eleven (number).profile (stream, 3);

        assert_integers (number, { 33 });
        assert_two_kernels (profile, 3);
        assert_true (profile.launches == 3 && profile.launch_time >= profile.critical_time);
        assert_true (@"$profile".has_prefix ("3 launches on "));
        assert_true (profile.to_dot ().has_prefix ("digraph"));
        assert_true ("traceEvents" in profile.to_trace ());
    });

    add_test ("/profiles/async", () => {
        var number = integers ({ 0 });
        var run = adding_eleven (number);
        AsyncResult? result = null;

        run.profile_async.begin (stream, 4, null, (source, outcome) => result = outcome);
        assert_two_kernels (run.profile_async.end (await_result (ref result)), 4);
        assert_integers (number, { 44 });
    });

    add_test ("/profiles/no-launches", () => {
        var run = adding_eleven (integers ({ 0 }));

        assert_fails (new Cug.CudaError.INVALID_ARGUMENT ("0 launches"), () => {
            run.profile (stream, 0);
        });
    });
}
