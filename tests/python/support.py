# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the test files share. With no CUG_DEVICE, the tests run on the CPU device."""

import contextlib
import functools
import gc
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

os.environ.setdefault("CUG_DEVICE", "cpu")
os.environ.setdefault("G_DEBUG", "fatal-criticals")

from cugraph_glib import Cug  # noqa: E402
from gi.repository import GLib  # noqa: E402

device = Cug.Device.get_default()
memory = device.get_memory_resource()
pinned = Cug.PinnedMemoryResource.new(device)
on_gpu = device.get_kind() == Cug.DeviceKind.CUDA

ONE_THREAD = Cug.LaunchConfig.new(1, 1)
INLINE = Cug.CallbackMode.INLINE

SOURCE = """
__global__ void add (float *values, float amount, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] += amount;
}
__global__ void copy (float *to, const float *from, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[i];
}
__global__ void count_down (int *left, int *passes) { --*left; ++*passes; }
__global__ void count_to (unsigned long long condition, int *passes, int limit)
{
  cudaGraphSetConditional (condition, ++*passes < limit);
}
__global__ void hold (volatile int *open, int most_milliseconds)
{
  for (int i = 0; i < 2 * most_milliseconds && !*open; i++) __nanosleep (500000);
}
"""

needs_gpu = pytest.mark.skipif(not on_gpu, reason="The device is no GPU")


def needs(feature):
    return pytest.mark.skipif(
        not device.has_feature(getattr(Cug.Feature, feature)),
        reason=f"The device lacks the feature {feature}",
    )


@functools.cache
def compile_once(source):
    return Cug.Program.new(device, source)


def get_kernel(name, source=SOURCE):
    return compile_once(source).get_kernel(name)


def add(values, amount, stream, count=4):
    config = Cug.LaunchConfig.new_for_elements(count)
    get_kernel("add").launch(stream, config, [values, amount, count])


def upload(values, dtype="f4", resource=memory):
    array = np.array(values, dtype)
    buffer = resource.allocate(array.nbytes)
    buffer.write(array, Cug.Stream.new(device))
    return buffer


def read(buffer, stream, dtype="f4"):
    return np.frombuffer(buffer.read(stream), dtype).tolist()


def collect():
    gc.collect()
    device.collect()


@contextlib.contextmanager
def fails(code, pattern=""):
    with pytest.raises(GLib.Error, match=pattern or None) as caught:
        yield
    assert caught.value.matches(Cug.cuda_error_quark(), getattr(Cug.CudaError, code))


def delay(stream):
    """Makes the work that follows late, so that a reader that does not wait for it is wrong."""
    get_kernel("hold").launch(stream, ONE_THREAD, [upload([0], "i4"), 200])


@contextlib.contextmanager
def held(stream):
    """Keeps the stream busy. Loading code waits for it, so launch every other kernel before."""
    flag = pinned.allocate(4).view("i4")
    is_open = np.asarray(flag)
    is_open[0] = 0
    get_kernel("hold").launch(stream, ONE_THREAD, [flag, 20_000])
    try:
        yield
    finally:
        is_open[0] = 1


def run_python(*arguments):
    return subprocess.run(
        [sys.executable, "-B", *map(str, arguments)],
        cwd=os.path.dirname(__file__),
        capture_output=True,
        text=True,
        timeout=120,
    )


def run_script(script):
    """Runs a program that has this module's names, and returns what it printed."""
    result = run_python("-c", "from support import *\n" + textwrap.dedent(script))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
