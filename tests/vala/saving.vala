// SPDX-License-Identifier: LGPL-2.1-or-later

delegate void FileAction (File file) throws Error;

// Checks what an operation reports.
class Meter {
    int64 done;
    int64 total;

    public void report (int64 now_done, int64 now_total) {
        assert_true (MainContext.default ().is_owner ());
        assert_true (done <= now_done && now_done <= now_total);
        done = now_done;
        total = now_total;
    }

    public void assert_finished () {
        assert_true (done > 0 && done == total);
        done = total = 0;
    }
}

void add_file_test (string path, owned FileAction body) {
    add_test (path, () => {
        FileIOStream unused;
        var file = File.new_tmp ("cug-XXXXXX.cug", out unused);

        body (file);
        file.delete ();
    });
}

void assert_shifts (Cug.Graph graph) throws Error {
    var run = graph.instantiate ();

    run.launch_with (stream, { "x" }, { vector ({ 5, 6 }) });
    assert_result (run, { 15, 16 });
}

async Cug.Graph pass_through_each_form (Cug.Graph graph, File file) throws Error {
    var meter = new Meter ();

    yield graph.save_async (file, stream, null, meter.report);
    meter.assert_finished ();
    var archive = yield Cug.Archive.new_from_file_async (device, file, null, meter.report);
    meter.assert_finished ();
    var bytes = yield archive.to_bytes_async (stream, null, meter.report);
    meter.assert_finished ();
    archive = yield Cug.Archive.new_from_bytes_async (device, bytes, null, meter.report);
    meter.assert_finished ();
    file.delete ();
    yield archive.save_async (file, stream);
    var loaded = yield Cug.Graph.new_from_file_async (device, file, null, meter.report);
    meter.assert_finished ();
    return loaded;
}

// Runs the main loop until a callback has stored its result.
AsyncResult await_result (ref AsyncResult? result) {
    while (result == null) {
        MainContext.default ().iteration (true);
    }
    return result;
}

void add_saving_tests () {
    add_file_test ("/saving/another-process-loads", file => {
        shifting ().save (file, stream);
        assert_child_leaves (file.get_uri ());
    });

    add_file_test ("/saving/named-graphs", file => {
        var archive = new Cug.Archive (device);

        archive.add_graph ("empty", new Cug.Graph (device));
        archive.add_graph ("main", shifting ());
        archive.save (file, stream);
        archive = new Cug.Archive.from_file (device, file);
        assert_cmpstrv (archive.list_graphs (), { "empty", "main" });
        assert_true (Cug.Archive.inspect (file).lookup_value ("graphs", null).n_children () == 2);
        assert_shifts (new Cug.Graph.from_file (device, file));
    });

    add_file_test ("/saving/async/progress", file => {
        AsyncResult? result = null;

        pass_through_each_form.begin (shifting (), file, (source, finished) => result = finished);
        assert_shifts (pass_through_each_form.end (await_result (ref result)));
    });

    add_file_test ("/saving/async/error", file => {
        AsyncResult? result = null;

        Cug.Graph.new_from_file_async.begin (
            device, file, null, null, (source, finished) => result = finished
        );
        assert_fails (new Cug.CudaError.INVALID_ARGUMENT ("empty"), () => {
            Cug.Graph.new_from_file_async.end (await_result (ref result));
        });
    });
}
