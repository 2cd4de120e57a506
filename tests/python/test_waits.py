# SPDX-License-Identifier: LGPL-2.1-or-later
"""Ctrl-C ends each wait, and garbage never causes OUT_OF_MEMORY."""

import contextlib
import gc
import signal

import numpy as np
import pytest
from support import (
    ONE_THREAD, Cug, add, collect, device, fails, get_kernel, held, memory, pinned, read, upload
)

MIB = 1 << 20


@contextlib.contextmanager
def alarm(handler):
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def wait_for_room(stream):
    limited = Cug.TrackingMemoryResource(upstream=memory, limit=MIB)
    limited.allocate(MIB).fill(0, stream)
    return lambda: limited.allocate(MIB)


def wait_for_dropped_memory(stream):
    memory.allocate(16).fill(0, stream)
    return device.collect


def wait_for_timing(stream):
    event = Cug.Event.new(device, Cug.EventFlags.TIMING)
    stream.record_event(event)
    return lambda: event.elapsed_since(event)


def transfer(method, resource, size):
    def prepare(stream):
        buffer, data = resource.allocate(size), bytearray(size)
        if method == "read":
            return lambda: buffer.read(stream, out=data)
        return lambda: buffer.write(data, stream)

    return prepare


WAITS = {
    "stream": lambda stream: stream.synchronize,
    "event": lambda stream: stream.record().synchronize,
    "timing": wait_for_timing,
    "device": lambda stream: device.synchronize,
    "export": lambda stream: pinned.allocate(4).__dlpack__,
    "collect": wait_for_dropped_memory,
    "allocate": wait_for_room,
    **{
        f"{method}-{name}-{size}": transfer(method, resource, size)
        for method in ("read", "write")
        for name, resource in (("device", memory), ("pinned", pinned))
        for size in (4, 64 << 10, 2 * MIB, 32 * MIB)
    },
}


@pytest.mark.parametrize("name", WAITS)
def test_ctrl_c_ends_a_wait_and_the_stream_goes_on(name, stream):
    values = upload([0] * 4)
    add(values, 1, stream)
    collect()
    with held(stream):
        wait = WAITS[name](stream)
        with pytest.raises(KeyboardInterrupt), alarm(signal.default_int_handler):
            wait()
        assert not stream.is_done()
        add(values, 2, stream)
    assert read(values, stream) == [3] * 4


def test_a_handler_that_raises_nothing_runs_and_the_wait_goes_on(stream):
    flag = pinned.allocate(4).view("i4")
    is_open, was_done = np.asarray(flag), []
    is_open[0] = 0

    def open_gate(*unused):
        was_done.append(stream.is_done())
        is_open[0] = 1

    get_kernel("hold").launch(stream, ONE_THREAD, [flag, 20_000])
    with alarm(open_gate):
        stream.synchronize()
    assert was_done == [False] and stream.is_done()


def test_ctrl_c_ends_the_wait_for_a_program_to_load(stream):
    binary = get_kernel("add").get_program().get_binary()
    with held(stream):
        with pytest.raises(KeyboardInterrupt), alarm(signal.default_int_handler):
            Cug.Program.new_from_binary(device, binary).get_kernel("copy")
        assert not stream.is_done()


@pytest.fixture
def no_automatic_collection():
    gc.disable()
    yield
    gc.enable()


def drop_in_a_cycle(buffer):
    cycle = [buffer]
    cycle.append(cycle)


@pytest.mark.parametrize("make", [
    lambda: Cug.DeviceMemoryResource(device=device, max_size=2 * MIB),
    lambda: Cug.TrackingMemoryResource(upstream=pinned, limit=2 * MIB),
], ids=["max-size", "limit"])
def test_garbage_makes_room_and_live_buffers_do_not(make, no_automatic_collection):
    limited = make()
    for _ in range(5):
        drop_in_a_cycle(limited.allocate(MIB))

    with limited.allocate(2 * MIB), fails("OUT_OF_MEMORY"):
        limited.allocate(1)


def test_garbage_is_collected_before_a_workspace_is_refused(no_automatic_collection):
    graph, tracked = Cug.Graph.new(device), Cug.TrackingMemoryResource.new(pinned)
    size, result = device.get_total_memory(), pinned.allocate(4)

    # Together, they are larger than the address space.
    huge = [graph.add_temporary(size).slice(0, 4) for _ in range(2**48 // size)]
    last = graph.add_empty([graph.add_memset([], temporary, 0, 4) for temporary in huge])
    for temporary in huge:
        last = graph.add_memcpy(last, result, temporary)
    drop_in_a_cycle(tracked.allocate(MIB))

    with fails("OUT_OF_MEMORY"):
        graph.instantiate_with_workspace(0, Cug.Workspace.new(device))
    device.collect()
    assert tracked.get_current_bytes() == 0
