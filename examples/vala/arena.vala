// SPDX-License-Identifier: LGPL-2.1-or-later

// Runs many steps of work on temporaries from an arena that has room for only one step.

const int COUNT = 256;
const int STEPS = 100;
const uint64 SIZE = COUNT * sizeof (int);

const string SOURCE = """
__global__ void accumulate (int *total, const int *a, const int *b)
{
  total[threadIdx.x] += a[threadIdx.x] * b[threadIdx.x];
}
""";

void run () throws Error {
    var device = Cug.Device.get_default ();
    var stream = new Cug.Stream (device);
    var accumulate = new Cug.Program (device, SOURCE).get_kernel ("accumulate");
    var memory = new Cug.TrackingMemoryResource (device.get_memory_resource ());
    var arena = new ArenaResource (memory, 2 * SIZE);
    var total = memory.allocate (SIZE);

    total.fill (0, 4, stream);
    for (int step = 1; step <= STEPS; step++) {
        // These are dropped while the kernel may not even have started.
        var a = arena.allocate (SIZE, stream);
        var b = arena.allocate (SIZE, stream);

        a.fill (step, 4, stream);
        b.fill (2, 4, stream);
        accumulate.launch (stream, new Cug.LaunchConfig (1, COUNT), { total, a, b });
    }

    var bytes = total.read (stream);
    foreach (int sum in (int[]) bytes.get_data ()) {
        if (sum != STEPS * (STEPS + 1)) {
            throw new IOError.FAILED (@"The sum $sum is wrong");
        }
    }

    print (@"$(2 * STEPS) temporaries on $(device.name) took $(memory.peak_bytes - SIZE) bytes\n");
}

int main () {
    try {
        run ();
        return 0;
    } catch (Error error) {
        printerr ("%s\n", error.message);
        return 1;
    }
}
