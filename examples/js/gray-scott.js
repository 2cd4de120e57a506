// SPDX-License-Identifier: LGPL-2.1-or-later

// The Gray-Scott model: two chemicals spread over a dish, and the second feeds on the first.

import Cug from 'gi://Cug?version=1.0';
import Gio from 'gi://Gio';

Gio._promisify(Cug.GraphExec.prototype, 'launch_async');
Gio._promisify(Cug.Program, 'new_async');

export const WIDTH = 256, HEIGHT = 160;
const STEPS_PER_FRAME = 16;

// Every kernel has one thread for each cell. The dish wraps around at its edges.
const SOURCE = `
constexpr int width = ${WIDTH}, height = ${HEIGHT};

struct Cell
{
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;

  __device__ int at (int dx = 0, int dy = 0) const
  {
    return (y + dy + height) % height * width + (x + dx + width) % width;
  }
};

// Fills the dish with the first chemical, and scatters drops of the second.
__global__ void seed (float2 *dish)
{
  Cell cell;
  int column = cell.x / 8, row = cell.y / 8;
  bool drop = (7 * column * column + 13 * row * row + column * row) % 53 == 5;

  dish[cell.at ()] = drop ? make_float2 (0.5f, 0.25f) : make_float2 (1, 0);
}

__global__ void react (const float2 *before, float2 *after, float feed)
{
  const float kill = 0.062f;
  Cell cell;
  float2 here = before[cell.at ()];
  float2 left = before[cell.at (-1, 0)], right = before[cell.at (1, 0)];
  float2 above = before[cell.at (0, -1)], below = before[cell.at (0, 1)];
  float inflow_x = left.x + right.x + above.x + below.x - 4 * here.x;
  float inflow_y = left.y + right.y + above.y + below.y - 4 * here.y;
  float eaten = here.x * here.y * here.y;

  after[cell.at ()] = make_float2 (here.x + 0.2f * inflow_x - eaten + feed * (1 - here.x),
                                   here.y + 0.1f * inflow_y + eaten - (feed + kill) * here.y);
}

__global__ void paint (const float2 *dish, uchar4 *pixels)
{
  Cell cell;
  float level = fminf (2.8f * dish[cell.at ()].y, 1);

  pixels[cell.at ()] = make_uchar4 (15 + 240 * level * level * level, 25 + 205 * level,
                                    60 + 260 * level * (1 - 0.7f * level), 255);
}`;

export class Simulation {
    static async create(device) {
        return new Simulation(await Cug.Program.new_async(device, SOURCE, null, null));
    }

    constructor(program) {
        const {device} = program;
        const memory = device.get_memory_resource(), pinned = Cug.PinnedMemoryResource.new(device);
        const [seed, react, paint] = ['seed', 'react', 'paint'].map(n => program.get_kernel(n));
        const config = Cug.LaunchConfig.new_3d(WIDTH / 32, HEIGHT / 8, 1, 32, 8, 1);
        const builder = Cug.GraphBuilder.new(device);

        this.stream = Cug.Stream.new(device);
        this.frames = [0, 1].map(() => {
            const buffer = pinned.allocate(WIDTH * HEIGHT * 4, null);

            return {buffer, bytes: buffer.map()};
        });

        const [dish, spare] = [0, 1].map(() => memory.allocate(WIDTH * HEIGHT * 8, this.stream));

        this.restart = () => seed.launch(this.stream, config, [dish]);
        this.restart();

        builder.begin(Cug.CaptureMode.RELAXED);
        const feed = builder.add_input('feed', 0.055), pixels = this.frames[0].buffer;

        builder.add_output('pixels', pixels);
        for (let step = 0; step < STEPS_PER_FRAME; step += 2) {
            react.launch(builder, config, [dish, spare, feed]);
            react.launch(builder, config, [spare, dish, feed]);
        }
        paint.launch(builder, config, [dish, pixels]);
        this.run = builder.end().instantiate(Cug.InstantiateFlags.OPTIMIZE);
    }

    // Returns RGBA bytes. Two frames take turns: one can be shown while the device paints the other.
    async nextFrame() {
        const {buffer, bytes} = this.frames[this.run.launch_count % 2];

        this.run.get_port('pixels').set_buffer(buffer);
        await this.run.launch_async(this.stream, null);
        return bytes;
    }
}
