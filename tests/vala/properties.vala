// SPDX-License-Identifier: LGPL-2.1-or-later

Cug.StridedView scalar (float value) throws Error {
    float[] values = { value };

    return new Cug.StridedView (upload ((uint8[]) values), FLOAT32, { 1, 1 });
}

void add_property_tests () {
    add_test ("/properties/write-changes-the-launch-and-notifies-once", () => {
        var values = integers ({ 0, 0 });
        var graph = new Cug.Graph (device);
        var fill = graph.add_memset ({}, integers ({ 0, 0 }), 1, 1);
        var add = graph.add_kernel (
            { fill }, program.get_kernel ("add"), new Cug.LaunchConfig (1, 1), { values, 10 }
        );
        var count = 0;

        fill.notify["value"].connect (() => count++);
        fill.width = 4;
        fill.value = 3;
        fill.value = 3;
        fill.destination = values;
        add.config = new Cug.LaunchConfig (1, 2);
        graph.instantiate ().launch (stream);
        assert_integers (values, { 13, 13 });
        assert_true (count == 1 && add.config.block_x == 2);
    });

    // An owned getter would not compile here.
    add_test ("/properties/objects-are-written-and-lent", () => {
        var graph = new Cug.Graph (device);
        var old = scalar (0), a = scalar (2), b = scalar (3), c = scalar (4);
        var event = new Cug.Event (device);
        var gemm = graph.add_gemm ({}, new Cug.Blas (device), old, old, scalar (0), 1, 0);
        var fill = graph.add_memset_view ({}, old, 1);
        var copy = graph.add_memcpy_views ({}, scalar (0), old);
        var record = graph.add_event_record ({}, new Cug.Event (device));
        var wait = graph.add_event_wait ({}, new Cug.Event (device));

        gemm.a = a;
        gemm.b = b;
        gemm.c = c;
        fill.destination_view = a;
        copy.destination_view = b;
        copy.source_view = c;
        record.event = event;
        wait.event = event;

        unowned var lent_view = gemm.a;
        unowned var lent_event = record.event;
        assert_true (lent_view == a && gemm.b == b && gemm.c == c && fill.destination_view == a);
        assert_true (copy.destination_view == b && copy.source_view == c);
        assert_true (lent_event == event && wait.event == event);

        copy.source = a.buffer;
        copy.destination = c.buffer;
        unowned var lent_buffer = copy.source;
        assert_true (lent_buffer == a.buffer && copy.destination == c.buffer);
    });

    add_test ("/properties/binding-drives-an-executable", () => {
        var number = integers ({ 0 });
        var graph = new Cug.Graph (device);
        var fill = graph.add_memset ({}, number, 1, 4);
        var run = graph.instantiate ();
        var node = run.get_node (fill);

        fill.bind_property ("value", node, "value");
        fill.value = 5;
        run.launch (stream);
        node.enabled = false;
        fill.value = 6;
        run.launch (stream);
        assert_integers (number, { 5 });
    });

    add_test ("/properties/refusal-warns-and-changes-nothing", () => {
        var number = integers ({ 0 });
        var closed = integers ({ 0 });
        var graph = new Cug.Graph (device);
        var fill = graph.add_memset ({}, number, 7, 1);

        closed.close ();
        Test.expect_message ("Cug", LEVEL_WARNING, "*:value: *256 does not fit*");
        Test.expect_message ("Cug", LEVEL_WARNING, "*:destination: *not NULL");
        Test.expect_message ("Cug", LEVEL_WARNING, "*:destination: *closed*");
        fill.value = 256;
        fill.destination = null;
        fill.destination = closed;
        Test.assert_expected_messages ();
        assert_true (fill.value == 7 && fill.destination == number);
    });
}
