// SPDX-License-Identifier: LGPL-2.1-or-later

// The steps of the conjugate-gradient method for A · x = b, where A is the five-point matrix of a
// screened Poisson equation on a side × side grid. Vectors have n = side² doubles. Every number
// that the method carries from step to step stays on the device, so the host has nothing to decide.

constexpr int BLOCK = 256;

// One element to a thread. product = A · vector.
__global__ void
apply_matrix (const double *vector, double *product, int side)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int row = i / side, column = i % side;

  if (row < side)
    product[i] = 4.1 * vector[i] - (column > 0 ? vector[i - 1] : 0) -
                 (column < side - 1 ? vector[i + 1] : 0) - (row > 0 ? vector[i - side] : 0) -
                 (row < side - 1 ? vector[i + side] : 0);
}

// One block of 256, so that the sum is the same in each run. *result = a · b.
__global__ void
dot (const double *a, const double *b, double *result, int n)
{
  __shared__ double sums[BLOCK];
  double sum = 0;

  for (int i = threadIdx.x; i < n; i += BLOCK)
    sum += a[i] * b[i];
  sums[threadIdx.x] = sum;

  for (unsigned half = BLOCK / 2; half > 0; half /= 2)
    {
      __syncthreads ();
      if (threadIdx.x < half)
        sums[threadIdx.x] += sums[threadIdx.x + half];
    }
  if (threadIdx.x == 0)
    *result = sums[0];
}

// One element to a thread. Goes along the direction as far as that lowers the error.
__global__ void
step (double *x, double *residual, const double *direction, const double *product,
      const double *squared_residual, const double *curvature, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double length = *squared_residual / *curvature;

  if (i < n)
    {
      x[i] += length * direction[i];
      residual[i] -= length * product[i];
    }
}

// One element to a thread. Turns to a direction that is conjugate to the earlier ones.
__global__ void
turn (double *direction, const double *residual, const double *squared_residual,
      const double *next_squared_residual, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;

  if (i < n)
    direction[i] = residual[i] + *next_squared_residual / *squared_residual * direction[i];
}

// One thread. Ends an iteration, and decides whether the loop takes another.
__global__ void
decide (double tolerance, int limit, double *squared_residual, const double *next_squared_residual,
        int *iterations, int *goes_on)
{
  *squared_residual = *next_squared_residual;
  *goes_on = ++*iterations < limit && sqrt (*squared_residual) > tolerance;
}
