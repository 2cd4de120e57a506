// SPDX-License-Identifier: LGPL-2.1-or-later

// Captures a small neural network into a graph, replays it, and checks it against plain Vala.

const int POINTS = 200;
const int FREQUENCIES = 64;

float[] random_floats (int count, double limit) {
    var values = new float[count];

    for (int i = 0; i < count; i++) {
        values[i] = (float) Random.double_range (-limit, limit);
    }
    return values;
}

Cug.Buffer upload (float[] values, Cug.Stream stream) throws Error {
    var bytes = new Bytes ((uint8[]) values);
    var buffer = stream.device.get_memory_resource ().allocate (bytes.length, stream);

    buffer.write (bytes, stream);
    return buffer;
}

class Layer {
    public string kernel;
    public float[] weights;
    public float[] bias;

    public Layer (string kernel, int inputs, int outputs) {
        this.kernel = kernel;
        weights = random_floats (inputs * outputs, Math.sqrt (6.0 / (inputs + outputs)));
        bias = random_floats (outputs, 0.1);
    }

    public double[] evaluate (double[] inputs, bool activate) {
        var outputs = new double[bias.length];

        for (int column = 0; column < outputs.length; column++) {
            double sum = bias[column];

            for (int row = 0; row < inputs.length; row++) {
                sum += inputs[row] * weights[row * outputs.length + column];
            }
            outputs[column] = activate ? Math.tanh (sum) : sum;
        }
        return outputs;
    }
}

class Network {
    float[] frequencies = random_floats (2 * FREQUENCIES, 1);
    Layer[] layers = {
        new Layer ("first_layer", 2 * FREQUENCIES, 64),
        new Layer ("hidden_layer", 64, 64),
        new Layer ("hidden_layer", 64, 64),
        new Layer ("hidden_layer", 64, 64),
        new Layer ("output_layer", 64, 2),
    };

    public double[] evaluate (double x, double y) {
        var values = new double[2 * FREQUENCIES];

        for (int i = 0; i < FREQUENCIES; i++) {
            double angle = 2 * Math.PI * (x * frequencies[i] + y * frequencies[FREQUENCIES + i]);

            values[i] = Math.sin (angle);
            values[FREQUENCIES + i] = Math.cos (angle);
        }
        for (int i = 0; i < layers.length; i++) {
            values = layers[i].evaluate (values, i < layers.length - 1);
        }
        return values;
    }

    // What is allocated on the builder is a temporary. The graph keeps the parameters alive.
    public Cug.Graph capture (Cug.Program program, Cug.Stream stream) throws Error {
        var builder = new Cug.GraphBuilder (stream.device);
        var memory = new Cug.TemporaryMemoryResource (stream.device);
        var config = new Cug.LaunchConfig ((POINTS + 1) / 2, 256);
        var points = memory.allocate (POINTS * 2 * sizeof (float));

        builder.begin ();
        builder.add_input ("points", points);

        var values = memory.allocate (POINTS * 2 * FREQUENCIES * sizeof (float), builder);
        program.get_kernel ("features").launch (builder, config, {
            points, upload (frequencies, stream), values, POINTS
        });
        foreach (var layer in layers) {
            var inputs = values;
            var home = layer.kernel == "output_layer" ? stream : builder;

            values = memory.allocate (POINTS * layer.bias.length * sizeof (float), home);
            program.get_kernel (layer.kernel).launch (builder, config, {
                inputs, upload (layer.weights, stream), upload (layer.bias, stream), values, POINTS
            });
        }
        builder.add_output ("result", values);
        return builder.end ();
    }

    public void check (float[] points, float[] results) throws Error {
        for (int i = 0; i < points.length; i += 2) {
            var expected = evaluate (points[i], points[i + 1]);

            if (!(Math.hypot (results[i] - expected[0], results[i + 1] - expected[1]) < 1e-4)) {
                throw new IOError.FAILED (@"The result for point $(i / 2) is wrong");
            }
        }
    }
}

async void run () throws Error {
    var device = Cug.Device.get_default ();
    var source = resources_lookup_data ("/kernels/network.cu", NONE);
    var program = yield Cug.Program.new_async (device, (string) source.get_data ());
    var stream = new Cug.Stream (device);
    var network = new Network ();
    var pass = network.capture (program, stream).instantiate ();

    print (@"Captured $(pass.get_nodes ().length) kernels on $(device.name)\n");

    for (int batch = 0; batch < 3; batch++) {
        var input = random_floats (POINTS * 2, 1);

        pass.launch_with (stream, { "points" }, { upload (input, stream) });

        var result = yield pass.get_port ("result").get_buffer ().read_async (stream);
        network.check (input, (float[]) result.get_data ());
        print (@"Batch $batch agrees with the host\n");
    }
}

async int main () {
    try {
        yield run ();
        return 0;
    } catch (Error error) {
        printerr ("%s\n", error.message);
        return 1;
    }
}
