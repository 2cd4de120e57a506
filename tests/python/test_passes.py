# SPDX-License-Identifier: LGPL-2.1-or-later
"""The flags that optimise a graph, and memory that kernels reach through textures."""

import pytest
from support import Cug, add, device, fails, get_kernel, memory, needs_gpu, read, upload

Flags = Cug.InstantiateFlags
WARP = Cug.LaunchConfig.new(1, 32)

TEXTURE_SOURCE = """
__global__ void produce (float *x)
{
  long long start = clock64 ();
  while (clock64 () - start < 400000) {}
  x[threadIdx.x] = 7;
}
__global__ void fetch (cudaTextureObject_t texture, float *y)
{
  y[threadIdx.x] = tex1Dfetch<float> (texture, threadIdx.x);
}
"""

needs_overlap = pytest.mark.skipif(
    device.get_compute_capability() < 90,
    reason="Only a GPU of compute capability 9.0 or later can overlap kernels",
)


def test_optimize_explains_itself(builder, stream):
    left, right = upload([1] * 4), upload([2] * 4)
    with builder:
        add(left, 10, builder)
        add(right, 20, builder)

    run = builder.get_graph().instantiate(Flags.OPTIMIZE)
    run.launch(stream)
    assert (read(left, stream), read(right, stream)) == ([11] * 4, [22] * 4)
    assert run.get_flags() == Flags.OPTIMIZE
    assert "PARALLEL: the longest path went from 2 nodes to 1" in run.explain()
    assert "PARALLEL: not asked for" in builder.get_graph().instantiate().explain()
    run.close()
    with fails("CLOSED"):
        run.explain()


def checked(answer):
    status, *results = answer
    assert status == 0
    return results


@pytest.fixture
def texture():
    """A buffer of 32 floats, and the handle of a texture that reads it."""
    cuda = pytest.importorskip("cuda.bindings.driver")
    block = memory.allocate(4096)
    texels = block.slice(-block.get_address() % 512, 128)
    resource = cuda.CUDA_RESOURCE_DESC()
    resource.resType = cuda.CUresourcetype.CU_RESOURCE_TYPE_LINEAR
    resource.res.linear.devPtr = texels.get_address()
    resource.res.linear.format = cuda.CUarray_format.CU_AD_FORMAT_FLOAT
    resource.res.linear.numChannels = 1
    resource.res.linear.sizeInBytes = 128

    device.push_current()
    [handle] = checked(cuda.cuTexObjectCreate(resource, cuda.CUDA_TEXTURE_DESC(), None))
    yield texels, int(handle)
    checked(cuda.cuTexObjectDestroy(handle))
    device.pop_current()


@needs_gpu
@pytest.mark.parametrize(
    "flag", ["PARALLEL", pytest.param("OVERLAP", marks=needs_overlap), "OPTIMIZE"]
)
def test_a_texture_fetch_waits_for_the_writer(flag, texture, builder, stream):
    texels, handle = texture
    fetched = memory.allocate(128)
    produce, fetch = (get_kernel(name, TEXTURE_SOURCE) for name in ("produce", "fetch"))
    with builder:
        produce.launch(builder, WARP, [texels])
        fetch.launch(builder, WARP, [handle, fetched])

    run = builder.get_graph().instantiate(getattr(Flags, flag))
    assert "n0 -> n1;" in run.to_dot()
    for _ in range(50):
        texels.fill(0, stream=stream)
        run.launch(stream)
        assert read(fetched, stream) == [7] * 32
