// SPDX-License-Identifier: LGPL-2.1-or-later

Object[] alive;

void leave_things_open () throws Error {
    var values = integers ({ 1 });
    var lent = new ArenaResource (memory, 256).allocate (4);
    var graph = adding (values, 1);
    var run = graph.instantiate ();
    var builder = new Cug.GraphBuilder (device);

    alive = { values, lent, graph, run, builder, stream.record () };
    run.launch_async.begin (stream);
    stream.add_callback (MAIN_CONTEXT, () => print ("No main loop runs\n"));
    builder.begin (GLOBAL);
    values.copy_to (lent, builder);
}

void wait_for_a_fault () throws Error {
    var wait = new Wait ("stream");

    launch ("fault", stream, {});
    wait.start.begin ();
    assert_fails (new Cug.CudaError.DEVICE_LOST (""), wait.finish);
}

void run_child (string name) throws Error {
    if (name == "exit-with-live-objects") {
        leave_things_open ();
    } else if (name.has_prefix ("file:")) {
        assert_shifts (new Cug.Graph.from_file (device, File.new_for_uri (name)));
    } else {
        wait_for_a_fault ();
    }
    print ("Leaving\n");
}

void assert_child_leaves (string name) throws Error {
    var child = new Subprocess (
        SubprocessFlags.STDOUT_PIPE | SubprocessFlags.STDERR_MERGE,
        FileUtils.read_link ("/proc/self/exe"), "--child", name
    );
    string output;

    child.communicate_utf8 (null, null, out output, null);
    assert_cmpstr (output, EQ, "Leaving\n");
    assert_true (child.get_successful ());
}

void add_child_test (string name) {
    add_test (@"/process/$name", () => assert_child_leaves (name));
}

void add_process_tests () {
    add_child_test ("exit-with-live-objects");
    add_child_test ("fault-ends-a-wait");
}
