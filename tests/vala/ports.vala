// SPDX-License-Identifier: LGPL-2.1-or-later

class Slider : Object {
    public double position { get; set; }
}

Cug.StridedView vector (int[] values) throws Error {
    return new Cug.StridedView (integers (values), INT32, { values.length });
}

// Captures y = x + amount, by way of a temporary.
Cug.Graph shifting () throws Error {
    return capture (builder => {
        var x = builder.add_input ("x", vector ({ 1, 2 }));
        var y = builder.add_output ("y", integers ({ 0, 0 }));
        var sum = new Cug.TemporaryMemoryResource (device).allocate (8, builder);

        x.get_buffer ().copy_to (sum, builder);
        launch ("add", builder, { sum, builder.add_input ("amount", 10) }, 2);
        sum.copy_to (y.get_buffer (), builder);
    });
}

void assert_result (Cug.GraphExec run, int[] expected) throws Error {
    assert_integers (run.get_port ("y").get_buffer (), expected);
}

void add_port_tests () {
    add_test ("/ports/launch-with-sets-values-that-stay", () => {
        var run = shifting ().instantiate ();
        var x = vector ({ 5, 6 });
        var y = integers ({ 0, 0 });

        run.launch_with (stream, { "x", "y", "amount" }, { x, y, 100 });
        assert_integers (y, { 105, 106 });
        x.fill (1, stream);
        run.launch_with (stream, {}, {});
        assert_integers (y, { 101, 101 });
    });

    add_test ("/ports/are-listed-and-read", () => {
        var run = shifting ().instantiate ();
        var ports = run.get_ports ();
        var view = vector ({ 3, 4 });
        var buffer = integers ({ 0, 0 });
        Value x, y, amount;

        ports[0].set_value (view);
        ports[1].set_buffer (buffer);
        ports[2].set_value (7);
        ports[0].get_value (out x);
        ports[1].get_value (out y);
        ports[2].get_value (out amount);
        assert_true (ports.length == 3 && ports[1].name == "y" && ports[1].direction == OUTPUT);
        assert_true (x.get_object () == view && y.get_object () == buffer);
        assert_true (amount.get_int64 () == 7 && ports[2].number == 7);
        assert_true (ports[0].get_view () == view && ports[1].get_view () == null);
    });

    add_test ("/ports/a-definition-has-its-own", () => {
        var graph = shifting ();
        var earlier = graph.instantiate ();

        graph.get_port ("amount").set_value (20);
        earlier.launch (stream);
        assert_result (earlier, { 11, 12 });
        graph.instantiate ().launch (stream);
        assert_result (earlier, { 21, 22 });
    });

    add_test ("/ports/another-kernel-keeps-a-number-port", () => {
        var graph = shifting ();

        ((Cug.KernelNode) graph.find_nodes ("add")[0]).set_kernel (program.get_kernel ("add"));
        var run = graph.instantiate ();
        run.launch_with (stream, { "amount" }, { 20 });
        assert_result (run, { 21, 22 });
    });

    add_test ("/ports/a-slider-drives-a-number", () => {
        var run = shifting ().instantiate ();
        var port = run.get_port ("amount");
        var slider = new Slider ();
        var count = 0;

        slider.bind_property ("position", port, "number");
        port.notify["number"].connect (() => count++);
        slider.position = 3;
        Test.expect_message ("Cug", LEVEL_WARNING, "*“amount”*whole number*");
        port.number = 0.5;
        Test.assert_expected_messages ();
        run.launch (stream);
        assert_result (run, { 4, 5 });
        assert_true (count == 1);
    });

    add_test ("/ports/a-bad-value-sets-none", () => {
        var run = shifting ().instantiate ();
        var x = vector ({ 0, 0 });

        assert_fails (new Cug.CudaError.INVALID_ARGUMENT ("“y”"), () => {
            run.launch_with (stream, { "x", "y" }, { x, integers ({ 0 }) });
        });
        assert_fails (new Cug.CudaError.INVALID_ARGUMENT ("“amount”"), () => {
            run.launch_with (stream, { "x", "amount" }, { x, int64.MAX });
        });
        assert_fails (new Cug.CudaError.INVALID_ARGUMENT ("“x”, “y”, “amount”"), () => {
            run.launch_with (stream, { "x", "z" }, { x, 1 });
        });
        run.launch (stream);
        assert_result (run, { 11, 12 });
    });

    add_test ("/ports/executables-share-a-workspace", () => {
        var workspace = new Cug.Workspace (device);
        var graph = new Cug.Graph (device);
        var temporary = graph.add_temporary (4096);
        var result = integers ({ 0 });

        graph.add_memcpy ({ graph.add_memset ({}, temporary, 7, 4) }, result, temporary, 4);
        var small = shifting ().instantiate_with_workspace (NONE, workspace);
        var large = graph.instantiate_with_workspace (NONE, workspace);

        small.launch (stream);
        large.launch (stream);
        assert_result (small, { 11, 12 });
        assert_integers (result, { 7 });
        assert_true (workspace.size == 4096);
        assert_fails (new Cug.CudaError.INVALID_ARGUMENT ("temporary"), () => {
            temporary.read (stream);
        });
        workspace.close ();
        assert_fails (new Cug.CudaError.CLOSED ("workspace"), () => {
            graph.instantiate_with_workspace (NONE, workspace);
        });
    });

    add_test ("/ports/labels-find-nodes", () => {
        var total = integers ({ 0 });
        var graph = capture (builder => {
            builder.push_label ("layer3");
            launch ("add", builder, { total, 1 });
            builder.pop_label ();
            launch ("add", builder, { total, 1 });
        });
        var nodes = graph.get_nodes ();

        assert_true (nodes[0].label == "layer3" && nodes[1].label == null);
        assert_true (graph.find_nodes ("layer*")[0] == nodes[0]);
        nodes[0].label = null;
        nodes[1].label = "head";

        var run = graph.instantiate ();
        assert_true (run.find_nodes ("layer*").length == 0);
        assert_true (run.find_nodes ("head")[0] == run.get_nodes ()[1]);
        assert_true (run.keep_alive (new Object ()));
    });

    add_test ("/ports/a-declared-node-is-rebound", () => {
        var old = integers ({ 1 });
        var fresh = integers ({ 5 });
        var graph = adding (old, 10);
        var node = graph.get_nodes ()[0];

        node.declare_access ({}, { old });
        node.rebind ({ old }, { fresh });
        graph.instantiate ().launch (stream);
        assert_integers (old, { 1 });
        assert_integers (fresh, { 15 });
        assert_fails (new Cug.CudaError.INVALID_ARGUMENT ("handle"), () => {
            new Cug.Graph.from_handle (device, 0);
        });
    });

    add_test ("/ports/a-ledger-makes-a-block-a-port", () => {
        var old = integers ({ 1, 2 });
        var fresh = integers ({ 5, 6 });
        var builder = new Cug.GraphBuilder (device);

        builder.begin ();
        var ledger = new Cug.Ledger (builder);
        var block = ledger.add_block (old.address, old.size, -1, -1, PORT);

        assert_true (ledger.mark () == 0);
        launch ("add", builder, { old, 10 }, 2);
        assert_true (ledger.add_operator ("shift", EXHAUSTIVE, {}, { old.address }) == 1);
        var graph = builder.end ();

        ledger.relocate ();
        assert_true (ledger.get_fate (block) == PORT);
        graph.add_input ("x", ledger.get_port_memory (block));
        ledger.close ();
        graph.instantiate ().launch_with (stream, { "x" }, { fresh });
        assert_true (graph.get_nodes ()[0].label == "shift");
        assert_integers (old, { 1, 2 });
        assert_integers (fresh, { 15, 16 });
    });
}
