// SPDX-License-Identifier: LGPL-2.1-or-later

// Skips the test, and gives null, if NCCL is missing.
Bytes? generate_id () throws Error {
    try {
        return Cug.Communicator.generate_id (device);
    } catch (Cug.CudaError.NOT_SUPPORTED missing) {
        Test.skip (missing.message);
        return null;
    }
}

Cug.StridedView view_pair (Cug.Buffer buffer) throws Error {
    return new Cug.StridedView (buffer, INT32, { 2 });
}

void add_collective_tests () {
    add_test ("/collectives/in-a-graph", () => {
        var id = generate_id ();
        if (id == null) {
            return;
        }

        var communicator = new Cug.Communicator (device, id, 0, 1);
        var result = integers ({ 0, 0 });
        var graph = capture (builder => {
            communicator.all_reduce (view_pair (integers ({ 1, 2 })), view_pair (result), SUM, builder);
            assert_true (((Cug.CollectiveNode) builder.last_node).communicator == communicator);
        });

        communicator.close ();
        graph.instantiate ().launch (stream);
        assert_integers (result, { 1, 2 });
    });

    add_test ("/collectives/async", () => {
        var id = generate_id ();
        if (id == null) {
            return;
        }

        AsyncResult? outcome = null;
        Cug.Communicator.new_async.begin (device, id, 0, 1, null, (source, given) => outcome = given);

        var communicator = Cug.Communicator.new_async.end (await_result (ref outcome));
        var result = integers ({ 0, 0 });

        communicator.all_gather (view_pair (integers ({ 3, 4 })), view_pair (result), stream);
        assert_integers (result, { 3, 4 });
        assert_true (communicator.rank == 0 && communicator.size == 1);
    });
}
