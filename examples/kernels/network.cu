// SPDX-License-Identifier: LGPL-2.1-or-later

// The forward pass of a physics-informed network, for n points of two coordinates:
//
//   features = [sin (2π · points · B), cos (2π · points · B)]     n × 128, with B 2 × 64
//   hidden   = tanh (previous · weights + bias), four times       n × 64
//   result   = hidden · weights + bias                            n × 2
//
// Matrices are float and row-major, so a layer's weights are inputs × outputs. Every kernel has the
// same launch shape: (n + 1) / 2 blocks of 256 threads, each block for two points.
//
// A pass is so small that its time is all latency. So a thread asks for all that it needs before
// it uses any of it, and each dot product is split over the warps of a block.

constexpr int FREQUENCIES = 64;
constexpr int FEATURES = 2 * FREQUENCIES;
constexpr int WIDTH = 64;
constexpr int OUTPUTS = 2;

constexpr int BLOCK_POINTS = 2;
constexpr int WARPS = 8;

// One of the block's points. With an odd n the last block does its point twice, and stores it once.
__device__ inline size_t
point_to_read (int slot, int n)
{
  return min ((int) blockIdx.x * BLOCK_POINTS + slot, n - 1);
}

// A block's results are a tile of two rows. The first threads each own one of its elements.
template <int COLUMNS> struct Element
{
  int slot = threadIdx.x / COLUMNS % BLOCK_POINTS;
  int column = threadIdx.x % COLUMNS;
  bool is_mine = threadIdx.x < BLOCK_POINTS * COLUMNS;

  __device__ size_t point () const { return blockIdx.x * BLOCK_POINTS + slot; }
  __device__ size_t index () const { return point () * COLUMNS + column; }
  __device__ bool is_within (int n) const { return is_mine && point () < (size_t) n; }
};

// The angle of a thread's feature, in half turns.
__device__ inline float
load_angle (const float *points, const float *frequencies, int n)
{
  Element<FREQUENCIES> element;
  float2 point = ((const float2 *) points)[point_to_read (element.slot, n)];

  return 2 * (point.x * frequencies[element.column] +
              point.y * frequencies[FREQUENCIES + element.column]);
}

// A thread's share of a hidden layer, in registers: two columns, and its warp's eighth of the rows.
template <int INPUTS> struct HiddenLayer
{
  static constexpr int ROWS = INPUTS / WARPS;

  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  float2 share[ROWS];
  float offset;

  __device__ __forceinline__
  HiddenLayer (const float *weights, const float *bias)
  {
#pragma unroll
    for (int row = 0; row < ROWS; row++)
      share[row] = ((const float2 *) weights)[(warp * ROWS + row) * (WIDTH / 2) + lane];
    offset = bias[threadIdx.x % WIDTH];
  }

  __device__ __forceinline__ float2
  multiply (const float *input) const
  {
    float2 sum = { 0, 0 };

#pragma unroll
    for (int row = 0; row < ROWS; row += 4)
      {
        float4 x = *(const float4 *) &input[warp * ROWS + row];
        const float2 *w = &share[row];

        sum.x += x.x * w[0].x + x.y * w[1].x + x.z * w[2].x + x.w * w[3].x;
        sum.y += x.x * w[0].y + x.y * w[1].y + x.z * w[2].y + x.w * w[3].y;
      }
    return sum;
  }

  // The whole block calls this. It returns the thread's element of the layer's output, if any.
  __device__ __forceinline__ float
  apply (const float *first_input, const float *second_input) const
  {
    __shared__ __align__ (8) float partial[WARPS][BLOCK_POINTS][WIDTH];
    float2 first = multiply (first_input), second = multiply (second_input);
    Element<WIDTH> element;
    float sum = offset;

    ((float2 *) partial[warp][0])[lane] = first;
    ((float2 *) partial[warp][1])[lane] = second;
    __syncthreads ();

    if (!element.is_mine)
      return 0;
#pragma unroll
    for (int part = 0; part < WARPS; part++)
      sum += partial[part][element.slot][element.column];
    return tanhf (sum);
  }
};

// A thread's share of the output layer: the first two warps take a point each, and a lane two rows.
struct OutputLayer
{
  Element<32> element;
  float4 share;
  float2 offset;

  __device__ __forceinline__
  OutputLayer (const float *weights, const float *bias)
      : share (((const float4 *) weights)[element.column]), offset (*(const float2 *) bias)
  {
  }

  __device__ __forceinline__ void
  apply (const float *input, float *result, int n) const
  {
    if (!element.is_within (n))
      return;

    float2 x = ((const float2 *) input)[element.column];
    float2 sum = { x.x * share.x + x.y * share.z, x.x * share.y + x.y * share.w };

#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2)
      {
        sum.x += __shfl_xor_sync (~0u, sum.x, distance);
        sum.y += __shfl_xor_sync (~0u, sum.y, distance);
      }
    if (element.column == 0)
      ((float2 *) result)[element.point ()] = { sum.x + offset.x, sum.y + offset.y };
  }
};

template <int INPUTS>
__device__ __forceinline__ void
run_layer (const float *input, const float *weights, const float *bias, float *output, int n)
{
  Element<WIDTH> element;
  float value = HiddenLayer<INPUTS> (weights, bias)
                    .apply (&input[point_to_read (0, n) * INPUTS],
                            &input[point_to_read (1, n) * INPUTS]);

  if (element.is_within (n))
    output[element.index ()] = value;
}

// The pass as six launches: features, first_layer, hidden_layer three times, output_layer.

// (n + 1) / 2 blocks of 256. From n × 2 points and 2 × 64 frequencies to n × 128.
__global__ void
features (const float *points, const float *frequencies, float *output, int n)
{
  Element<FREQUENCIES> element;
  float *sine = &output[element.point () * FEATURES + element.column];

  if (element.is_within (n))
    sincospif (load_angle (points, frequencies, n), sine, sine + FREQUENCIES);
}

// (n + 1) / 2 blocks of 256. From n × 128, with 128 × 64 weights and 64 biases, to n × 64.
__global__ void __launch_bounds__ (256, 1)
first_layer (const float *input, const float *weights, const float *bias, float *output, int n)
{
  run_layer<FEATURES> (input, weights, bias, output, n);
}

// (n + 1) / 2 blocks of 256. From n × 64, with 64 × 64 weights and 64 biases, to n × 64.
__global__ void __launch_bounds__ (256, 1)
hidden_layer (const float *input, const float *weights, const float *bias, float *output, int n)
{
  run_layer<WIDTH> (input, weights, bias, output, n);
}

// (n + 1) / 2 blocks of 256. From n × 64, with 64 × 2 weights and 2 biases, to n × 2.
__global__ void
output_layer (const float *input, const float *weights, const float *bias, float *output, int n)
{
  OutputLayer layer (weights, bias);

  layer.apply (&input[layer.element.point () * WIDTH], output, n);
}

// What follows a product, when BLAS does the products.

// (n + 1) / 2 blocks of 256. Adds 64 biases to n × 64 values and takes their tanh, in place.
__global__ void
activate (float *values, const float *bias, int n)
{
  Element<WIDTH> element;

  if (element.is_within (n))
    values[element.index ()] = tanhf (values[element.index ()] + bias[element.column]);
}

// (n + 1) / 2 blocks of 256. Adds 2 biases to n × 2 values, in place.
__global__ void
add_bias (float *values, const float *bias, int n)
{
  Element<OUTPUTS> element;

  if (element.is_within (n))
    values[element.index ()] += bias[element.column];
}

// The pass as one launch.

// All that the network has learnt, as 20,994 floats: B, then each layer's weights and its biases.
struct Parameters
{
  float frequencies[2 * FREQUENCIES];
  struct { float weights[FEATURES * WIDTH], bias[WIDTH]; } first;
  struct { float weights[WIDTH * WIDTH], bias[WIDTH]; } hidden[3];
  struct { float weights[WIDTH * OUTPUTS], bias[OUTPUTS]; } output;
};

// Replaces the block's activations with the layer's output.
template <int INPUTS>
__device__ __forceinline__ void
advance (const HiddenLayer<INPUTS> &layer, float (*activations)[FEATURES])
{
  Element<WIDTH> element;
  float value = layer.apply (activations[0], activations[1]);

  if (element.is_mine)
    activations[element.slot][element.column] = value;
  __syncthreads ();
}

// (n + 1) / 2 blocks of 256. From n × 2 points to n × 2. The activations stay in shared memory, and
// each layer's weights are on their way while the two layers before it are computed.
__global__ void __launch_bounds__ (256, 1)
fused (const float *points, const float *parameters, float *output, int n)
{
  __shared__ __align__ (16) float activations[BLOCK_POINTS][FEATURES];
  const Parameters &all = *(const Parameters *) parameters;
  Element<FREQUENCIES> element;
  float *sine = &activations[element.slot][element.column];

  float angle = load_angle (points, all.frequencies, n);
  HiddenLayer<FEATURES> first (all.first.weights, all.first.bias);
  HiddenLayer<WIDTH> second (all.hidden[0].weights, all.hidden[0].bias);
  if (element.is_mine)
    sincospif (angle, sine, sine + FREQUENCIES);
  __syncthreads ();

  HiddenLayer<WIDTH> third (all.hidden[1].weights, all.hidden[1].bias);
  advance (first, activations);
  HiddenLayer<WIDTH> fourth (all.hidden[2].weights, all.hidden[2].bias);
  advance (second, activations);
  OutputLayer last (all.output.weights, all.output.bias);
  advance (third, activations);
  advance (fourth, activations);
  last.apply (activations[last.element.slot], output, n);
}
