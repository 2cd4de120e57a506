# SPDX-License-Identifier: LGPL-2.1-or-later
"""PyTorch, on a GPU."""

import numpy as np
import pytest
from support import (
    Cug, add, collect, delay, device, fails, get_kernel, memory, needs_gpu, on_gpu, read, upload
)

pytestmark = needs_gpu
if on_gpu:
    import torch

    torch.cuda.set_device(device.get_id())

N = 1 << 16
LATE = 200_000_000  # clock cycles: about a tenth of a second


@pytest.fixture(autouse=True)
def warm_up(stream):
    """Loading a kernel waits for the device, which would hide a missing wait."""
    add(upload([0] * 4), 0, stream)
    torch.cuda._sleep(1)
    torch.zeros(4, device="cuda").add_(1).fill_(2).clone()
    torch.cuda.synchronize()
    yield
    torch.cuda.synchronize()


def churn():
    """Takes over the blocks that PyTorch's allocator holds free for the current stream."""
    return [torch.full((N,), 7.0, device="cuda") for _ in range(64)]


@pytest.mark.parametrize("take", ["dlpack", "interface"])
def test_pytorch_shares_our_memory_after_our_work(take, stream):
    buffer = upload([1] * 4)
    delay(stream)
    add(buffer, 2, stream)

    view = buffer.view(torch.float32, (2, 2))
    tensor = torch.from_dlpack(view) if take == "dlpack" else torch.as_tensor(view, device="cuda")
    assert tensor.data_ptr() == buffer.get_address()
    assert tensor.tolist() == [[3, 3], [3, 3]]

    tensor.add_(1)
    stream.wait_stream(torch.cuda.current_stream())
    assert read(buffer, stream) == [4] * 4


def test_a_tensor_keeps_our_memory_for_its_pending_work():
    tracking = Cug.TrackingMemoryResource.new(memory)
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        tensor = torch.from_dlpack(upload([5] * 4, resource=tracking).view("f4"))
        collect()
        assert tracking.get_current_bytes() == 16
        torch.cuda._sleep(LATE)
        copy = tensor.clone()
        del tensor

    collect()
    assert tracking.get_current_bytes() == 0 and side.query()
    assert copy.tolist() == [5] * 4


def test_types_and_strides_cross_both_ways(stream):
    for dtype in torch.bfloat16, torch.float16, torch.int64, torch.bool, torch.complex64:
        tensor = torch.zeros(4, 6, dtype=dtype, device="cuda")[:, ::2]
        view = Cug.StridedView.from_array(tensor, stream)
        view.fill(1, stream)
        back = torch.from_dlpack(view)
        assert (back.dtype, back.stride(), back.data_ptr()) == (dtype, (6, 2), tensor.data_ptr())
        assert tensor.tolist() == [[1] * 3] * 4


def test_a_tensor_argument_is_ordered_after_pytorchs_work(stream):
    tensor = torch.zeros(4, device="cuda")
    torch.cuda._sleep(LATE)
    tensor.fill_(5)
    add(tensor, 1, stream)
    stream.synchronize()
    assert tensor.tolist() == [6] * 4


def test_a_tensor_argument_is_type_checked(stream):
    with fails("INVALID_ARGUMENT", "Parameter 0.*float64"):
        add(torch.zeros(4, dtype=torch.float64, device="cuda"), 1, stream)
    with fails("INVALID_ARGUMENT", "pageable"):
        add(torch.zeros(4), 1, stream)


def test_a_graph_keeps_its_tensor_argument(builder, stream):
    out = memory.allocate(4 * N)
    with builder:
        arguments = [out, torch.full((N,), 3.0, device="cuda"), N]
        get_kernel("copy").launch(builder, Cug.LaunchConfig.new_for_elements(N), arguments)
    del arguments

    others = churn()
    torch.cuda.synchronize()
    builder.get_graph().instantiate().launch(stream)
    assert set(read(out, stream)) == {3} and len(others) == 64


@pytest.mark.parametrize("which", ["current_stream", "Stream"])
def test_our_kernel_runs_on_pytorchs_stream(which):
    theirs = getattr(torch.cuda, which)()
    with torch.cuda.stream(theirs):
        torch.cuda._sleep(LATE)
        tensor = torch.ones(4, device="cuda")
        add(tensor, 2, theirs)
        add(tensor, 3, Cug.Stream.new_from_handle(device, theirs.cuda_stream, theirs))
        assert (tensor * 2).tolist() == [12] * 4


def test_pytorch_runs_on_our_stream(stream):
    buffer = upload([1] * 4)
    tensor = torch.from_dlpack(buffer.view("f4"))
    delay(stream)
    add(buffer, 1, stream)
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.get_handle())):
        tensor.mul_(3)
    assert read(buffer, stream) == [6] * 4


def test_our_capture_of_pytorch_survives_churn_of_its_allocator(builder, stream):
    x, out = torch.zeros(N, device="cuda"), memory.allocate(4 * N)
    with builder, builder.capture_torch() as recording:
        temporary = (x * 2 + 1) * 3
        add(temporary, 4, builder, N)
        torch.from_dlpack(out.view("f4")).copy_(temporary - 7)
        del temporary
    run = builder.get_graph().instantiate()

    # A second capture frees the first one's graph: only the executable has the pool now.
    with builder.capture_torch():
        x.add_(0)
    collect()

    for value in range(1, 4):
        others = churn()
        with torch.cuda.stream(recording):  # PyTorch keeps free blocks apart for each stream.
            recycled = [torch.empty(N, device="cuda") for _ in range(16)]
        others += [tensor.fill_(7) for tensor in recycled]
        x.fill_(value)
        torch.cuda.synchronize()

        run.launch(stream)
        assert set(read(out, stream)) == {6 * value}
        assert all(bool((tensor == 7).all()) for tensor in others)
        del others, recycled
        torch.cuda.empty_cache()


def test_the_pool_goes_with_its_graph():
    def capture():
        builder = Cug.GraphBuilder.new(device)
        with builder.capture_torch():
            torch.ones(64 << 20, dtype=torch.uint8, device="cuda")
            earlier.clear()
            memory.allocate(4)  # This releases the earlier graph while another pool is in use.
        earlier.append(builder)

    earlier = []
    capture()
    before = torch.cuda.memory_reserved()
    for _ in range(8):
        capture()
    assert torch.cuda.memory_reserved() - before <= 3 * (64 << 20)


def test_a_backward_pass_is_captured(builder, stream):
    weights = torch.ones(8, 8, device="cuda", requires_grad=True)
    x = torch.ones(4, 8, device="cuda")
    (x @ weights.detach()).sum()
    with builder.capture_torch():
        gradient = torch.autograd.grad((x @ weights).sum(), weights)[0]
    run = builder.get_graph().instantiate()

    x.fill_(2)
    torch.cuda.synchronize()
    run.launch(stream)
    stream.synchronize()
    assert gradient.tolist() == [[8] * 8] * 8


def test_an_exception_leaves_pytorch_and_the_builder_usable(builder):
    before = torch.cuda.current_stream()
    with pytest.raises(KeyError), builder.capture_torch():
        torch.ones(4, device="cuda")
        raise KeyError
    assert not builder.is_capturing() and torch.cuda.current_stream() == before
    assert torch.ones(4, device="cuda").sum().item() == 4


def test_pytorchs_capture_of_our_kernels_keeps_their_buffers():
    tracking = Cug.TrackingMemoryResource.new(memory)
    source = upload(np.arange(4), resource=tracking)
    tensor, copy = torch.zeros(4, device="cuda"), get_kernel("copy")

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        recording = Cug.Stream.from_external(torch.cuda.current_stream(), device)
        copy.launch(recording, Cug.LaunchConfig.new(1, 4), [tensor, source, 4])
        doubled = tensor * 2
        add(doubled, 1, torch.cuda.current_stream())

    del source, recording
    collect()
    assert tracking.get_current_bytes() == 16
    graph.replay()
    assert doubled.tolist() == [1, 3, 5, 7]


def test_a_parameter_is_an_argument(stream):
    weight = torch.nn.Parameter(torch.ones(4, device="cuda"))
    add(weight, 2, stream)
    stream.synchronize()
    assert weight.tolist() == [3] * 4


def test_a_tensor_that_is_lazily_negated_is_refused(stream):
    with fails("INVALID_ARGUMENT", "Parameter 0.*resolve_neg"):
        add(torch.ones(1, dtype=torch.complex64, device="cuda").conj().imag, 1, stream, 1)


@pytest.mark.parametrize("header", ["cooperative_groups.h", "mma.h"])
def test_the_toolkits_headers_are_found_beside_pytorchs_nvrtc(header):
    program = Cug.Program.new(device, f"#include <{header}>\n__global__ void k () {{}}")
    assert program.list_kernels() == ["k"]


def test_ports_take_tensors_after_pytorchs_work(builder, stream):
    with builder:
        x = builder.add_input("x", torch.zeros(4, device="cuda"))
        y = builder.add_output("y", torch.zeros(4, device="cuda"))
        get_kernel("copy").launch(builder, Cug.LaunchConfig.new(1, 4), [y, x, 4])
    run, result = builder.get_graph().instantiate(), torch.zeros(4, device="cuda")
    run.upload(stream)

    source = torch.zeros(4, device="cuda")
    torch.cuda._sleep(LATE)
    run.launch_with(stream, x=source.fill_(2), y=result)
    stream.synchronize()
    assert result.tolist() == [2] * 4
