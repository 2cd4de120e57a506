// SPDX-License-Identifier: LGPL-2.1-or-later

// The kernels of the JavaScript and Vala suites.

__global__ void
add (int *values, int amount)
{
  values[threadIdx.x] += amount;
}

__global__ void
scale (float *values, float factor)
{
  values[threadIdx.x] *= factor;
}

struct Pair
{
  int first, second;
};

__global__ void
report (double *seen, float real, signed char small, size_t large, bool flag, Pair pair,
        const int *optional)
{
  seen[0] = real;
  seen[1] = small;
  seen[2] = large >> 32;
  seen[3] = large & 0xffffffff;
  seen[4] = flag;
  seen[5] = pair.second - pair.first;
  seen[6] = optional != nullptr ? *optional : -1;
}

__global__ void
count_down (cudaGraphConditionalHandle more, int *left)
{
  cudaGraphSetConditional (more, --*left > 0);
}

// Holds its stream until the host opens the gate. One that stays shut must not hang a GPU.
__global__ void
hold (volatile int *open)
{
  for (long long start = clock64 (); !*open; __nanosleep (1000))
    if (clock64 () - start > 40000000000LL)
      __trap ();
}

__global__ void
fault ()
{
  __trap ();
}
