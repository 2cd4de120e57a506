// SPDX-License-Identifier: LGPL-2.1-or-later

Cug.Graph adding (Cug.Buffer values, int amount) throws Error {
    return capture (builder => launch ("add", builder, { values, amount }));
}

void add_graph_tests () {
    add_test ("/graphs/capture/replays", () => {
        var total = integers ({ 1 });
        var run = adding (total, 10).instantiate ();

        assert_integers (total, { 1 });
        run.launch (stream);
        run.launch (stream);
        assert_integers (total, { 21 });
        assert_true (run.launch_count == 2);
    });

    add_test ("/graphs/optimize/explains-itself", () => {
        var left = integers ({ 1 });
        var right = integers ({ 2 });
        var graph = capture (builder => {
            launch ("add", builder, { left, 10 });
            launch ("add", builder, { right, 20 });
        });
        var run = graph.instantiate (OPTIMIZE);

        run.launch (stream);
        assert_integers (left, { 11 });
        assert_integers (right, { 22 });
        assert_true (run.flags == Cug.InstantiateFlags.OPTIMIZE);
        assert_true ("PARALLEL: the longest path went from 2 nodes to 1" in run.explain ());
        assert_true ("PARALLEL: not asked for" in graph.instantiate ().explain ());
        run.close ();
        assert_fails (new Cug.CudaError.CLOSED (""), () => run.explain ());
    });

    add_test ("/graphs/capture/fork-and-join", () => {
        var total = integers ({ 0 });
        var graph = capture (builder => {
            var branch = builder.fork ();
            var temporary = memory.allocate (4, builder);

            launch ("add", builder, { total, 1 });
            temporary.fill (7, 4, branch);
            assert_fails (new Cug.CudaError.CAPTURE (""), () => total.read (builder));
            builder.join (branch);
            temporary.copy_to (total, builder);
            assert_true (builder.last_node.get_dependencies ().length == 2);
        });

        graph.instantiate ().launch (stream);
        assert_integers (total, { 7 });
    });

    add_test ("/graphs/nodes/typed", () => {
        var x = integers ({ 0 });
        var y = integers ({ 0 });
        var nodes = capture (builder => {
            x.fill (3, 4, builder);
            launch ("add", builder, { x, 4 });
            x.copy_to (y, builder);
        }).get_nodes ();
        var fill = nodes[0] as Cug.MemsetNode;
        var add = nodes[1] as Cug.KernelNode;
        var copy = nodes[2] as Cug.MemcpyNode;
        Value values, amount;

        assert_true (fill.destination == x && fill.value == 3 && fill.width == 4);
        assert_true (copy.source == x && copy.destination == y && copy.size == 4);
        assert_true (add.kernel.name == "add" && add.config.block_x == 1);
        add.get_argument (0, out values);
        add.get_argument (1, out amount);
        assert_true (values.get_object () == x && amount.get_int64 () == 4);
    });

    add_test ("/graphs/nodes/built", () => {
        var x = integers ({ 0 });
        var y = integers ({ 0 });
        var graph = new Cug.Graph (device);
        var fill = graph.add_memset ({}, x, 5, 4);
        var empty = graph.add_empty (null);
        var child = graph.add_child_graph ({ fill, empty }, adding (x, 10));
        var copy = graph.add_memcpy ({ child }, y, x);

        copy.name = "hand-over";
        assert_true ("hand-over" in graph.to_dot ());
        assert_true (graph.get_nodes ()[3] == copy && fill.get_dependents ()[0] == child);
        assert_fails (
            new Cug.CudaError.INVALID_ARGUMENT ("cycle"), () => graph.add_edge (copy, fill)
        );
        graph.instantiate ().launch (stream);
        assert_integers (y, { 15 });
    });

    add_test ("/graphs/updates/nodes", () => {
        var x = integers ({ 0, 0 });
        var y = integers ({ 0, 0 });
        var graph = new Cug.Graph (device);
        var config = new Cug.LaunchConfig (1, 2);
        var fill = graph.add_memset ({}, x, 1, 4);
        var add = graph.add_kernel ({ fill }, program.get_kernel ("add"), config, { x, 1 });
        var copy = graph.add_memcpy ({ add }, y, x);
        var run = graph.instantiate ();

        ((Cug.MemsetNode) run.get_node (fill)).set_value (100, 4);
        ((Cug.KernelNode) run.get_node (add)).set_argument (1, 20);
        ((Cug.MemcpyNode) run.get_node (copy)).update (null, null, 4);
        run.launch (stream);
        assert_integers (y, { 120, 0 });

        add.set_arguments ({ x, 2 });
        graph.instantiate ().launch (stream);
        assert_integers (y, { 3, 3 });
    });

    add_test ("/graphs/updates/whole", () => {
        var x = integers ({ 0 });
        var y = integers ({ 0 });
        var run = adding (x, 1).instantiate ();

        run.update (adding (x, 2));
        assert_fails (
            new Cug.CudaError.UPDATE_REFUSED (""), () => run.update (new Cug.Graph (device))
        );
        run.launch (stream);
        run.rebind ({ x }, { y });
        run.launch (stream);
        assert_integers (x, { 2 });
        assert_integers (y, { 2 });
    });
}

void add_control_flow_tests () {
    add_test ("/graphs/control-flow/while", () => {
        if (lacks (CONDITIONALS)) {
            return;
        }

        var total = integers ({ 0 });
        var more = new Cug.Condition (1);
        var body = adding (total, 3);

        body.add_kernel (
            {}, program.get_kernel ("count_down"), new Cug.LaunchConfig (1, 1),
            { more, integers ({ 5 }) }
        );
        capture (builder => builder.add_while (more, body)).instantiate ().launch (stream);
        assert_integers (total, { 15 });
    });

    add_test ("/graphs/control-flow/branches", () => {
        if (lacks (BRANCHES)) {
            return;
        }

        var index = integers ({ 0 });
        var total = integers ({ 0 });
        var condition = new Cug.Condition.from_buffer (index);
        var graph = new Cug.Graph (device);
        var choice = graph.add_switch ({}, condition, { adding (total, 1), adding (total, 10) });

        graph.add_if_else ({ choice }, condition, adding (total, 100), adding (total, 1000));
        assert_true (choice.body_count == 2 && choice.condition == condition);

        var run = graph.instantiate ();
        for (int value = 0; value < 3; value++) {
            index.fill (value, 4, stream);
            run.launch (stream);
        }
        assert_integers (total, { 1211 });
    });
}
