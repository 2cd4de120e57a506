// SPDX-License-Identifier: LGPL-2.1-or-later

delegate void Action () throws Error;
delegate void Recorder (Cug.GraphBuilder builder) throws Error;

Cug.Device device;
Cug.Stream stream;
Cug.MemoryResource memory;
Cug.Program program;

void set_up () throws Error {
    device = Cug.Device.get_default ();
    stream = new Cug.Stream (device);
    memory = device.get_memory_resource ();
    program = new Cug.Program (
        device, (string) resources_lookup_data ("/kernels/kernels.cu", NONE).get_data ()
    );
}

void succeed (Action action) {
    try {
        action ();
    } catch (Error failure) {
        error ("Unexpected error: %s", failure.message);
    }
}

void add_test (string path, owned Action body) {
    Test.add_data_func ("/vala" + path, () => succeed (body));
}

bool lacks (Cug.Feature feature) {
    if (device.has_feature (feature)) {
        return false;
    }
    Test.skip (@"The device lacks $feature");
    return true;
}

void assert_fails (Error expected, Action action) {
    try {
        action ();
    } catch (Error failure) {
        assert_error (failure, expected.domain, expected.code);
        assert_true (expected.message in failure.message);
        return;
    }
    error ("Expected an error with “%s”", expected.message);
}

Cug.Buffer upload (uint8[] data) throws Error {
    var buffer = memory.allocate (data.length, stream);

    buffer.write (new Bytes (data), stream);
    return buffer;
}

Cug.Buffer integers (int[] values) throws Error {
    return upload ((uint8[]) values);
}

void assert_bytes (Cug.Buffer buffer, uint8[] expected) throws Error {
    var actual = buffer.read (stream);

    assert_cmpmem (actual.get_data (), expected);
}

void assert_integers (Cug.Buffer buffer, int[] expected) throws Error {
    assert_bytes (buffer, (uint8[]) expected);
}

void launch (string name, Cug.Stream target, Value[] arguments, uint threads = 1) throws Error {
    program.get_kernel (name).launch (target, new Cug.LaunchConfig (1, threads), arguments);
}

Cug.Graph capture (Recorder record) throws Error {
    var builder = new Cug.GraphBuilder (device);

    builder.begin ();
    record (builder);
    return builder.end ();
}

// Holds the stream until it is opened, so that what is enqueued meanwhile cannot have completed.
class Gate {
    Cug.Buffer flag;
    Bytes mapping;
    unowned int[] words;

    public Gate (Action rehearse) throws Error {
        flag = new Cug.PinnedMemoryResource (device).allocate (sizeof (int));
        mapping = flag.map ();
        words = (int[]) mapping.get_data ();

        // A release, a first launch or a new pool may wait for running kernels, so they come first.
        open ();
        launch ("hold", stream, { flag });
        device.collect (true);
        rehearse ();
        stream.synchronize ();

        AtomicInt.set (ref words[0], 0);
        launch ("hold", stream, { flag });
    }

    public void open () {
        AtomicInt.set (ref words[0], 1);
    }
}
