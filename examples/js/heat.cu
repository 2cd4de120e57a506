// SPDX-License-Identifier: LGPL-2.1-or-later

// The heat equation on a plate. Every kernel has one thread for each cell.

struct Cell
{
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
};

// Heats a spot on a figure of eight. The phase counts laps.
__global__ void
torch (float *plate, int width, int height, float phase)
{
  Cell cell;
  float dx = cell.x - width * (0.5f + 0.36f * sinpif (2 * phase));
  float dy = cell.y - height * (0.5f + 0.25f * sinpif (4 * phase));

  plate[cell.y * width + cell.x] += 0.6f * expf (-(dx * dx + dy * dy) / 120);
}

// One explicit time step. No heat crosses the edges.
__global__ void
diffuse (const float *before, float *after, int width, int height)
{
  Cell cell;
  auto at = [&] (int dx, int dy) {
    return before[min (max (cell.y + dy, 0), height - 1) * width +
                  min (max (cell.x + dx, 0), width - 1)];
  };

  after[cell.y * width + cell.x] =
      0.2f * (at (0, 0) + at (-1, 0) + at (1, 0) + at (0, -1) + at (0, 1));
}

// Glows from black through red and yellow to white.
__global__ void
paint (const float *plate, unsigned char *pixels, int width)
{
  Cell cell;
  int index = cell.y * width + cell.x;

  for (int channel = 0; channel < 3; channel++)
    pixels[3 * index + channel] = 255 * fminf (fmaxf (2.2f * plate[index] - channel, 0), 1);
}
