# SPDX-License-Identifier: LGPL-2.1-or-later
"""How each Python row is sampled and checked, for any side."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from side import LARGE, PATTERN, SMALL, Side

BATCH = 200
N_NODES = 1000
TRANSFER = 64 << 20


@dataclass
class Trial:
    sample: Callable[[], float]
    check: Callable[[], None] = lambda: None
    kept: object = None  # What a graph uses but does not keep alive.


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"wrong result: {what} is {actual}, not {expected}")


def time_calls(side: Side, calls: Callable[[int], object], count: int) -> float:
    """Microseconds of the host's time for one call. The wait for the device is not timed."""
    side.synchronize()
    start = time.perf_counter()
    calls(count)
    elapsed = time.perf_counter() - start
    side.synchronize()
    return elapsed * 1e6 / count


def time_to_finish(side: Side, work: Callable[[], object]) -> float:
    """Seconds until the device is done too."""
    start = time.perf_counter()
    work()
    side.synchronize()
    return time.perf_counter() - start


def expect_one_replay(side: Side, graph: object, gain: int) -> None:
    before = side.read_total()
    side.replay(graph, 1)
    expect("what a replay adds", side.read_total() - before, gain)


def tally(side: Side, calls: Callable[[int], None], count: int, gain: int) -> Trial:
    expected = side.read_total()

    def sample() -> float:
        nonlocal expected
        expected += count * gain
        return time_calls(side, calls, count)

    return Trial(sample, lambda: expect("the total", side.read_total(), expected))


def overwrite(side: Side, calls: Callable[[int], None]) -> Trial:
    def check() -> None:
        words = np.frombuffer(side.take_destination(), "u4")
        expect("the number of words written", np.count_nonzero(words == PATTERN), SMALL // 4)

    side.take_destination()
    return Trial(partial(time_calls, side, calls, BATCH), check)


def record(side: Side) -> Trial:
    return Trial(
        partial(time_calls, side, side.record, BATCH),
        lambda: expect("whether the event is done", side.is_event_done(), True),
    )


def replay(side: Side, n_nodes: int, is_captured: bool = False) -> Trial:
    can_build = type(side).build is not Side.build
    graph = side.build(n_nodes) if can_build and not is_captured else side.capture(n_nodes)
    # As in C, a batch is short enough that the device's queue never fills.
    return tally(side, partial(side.replay, graph), BATCH if n_nodes == 1 else 10, n_nodes)


def update(side: Side) -> Trial:
    graph, node = side.build_updatable()
    return Trial(
        partial(time_calls, side, partial(side.update, node), BATCH),
        partial(expect_one_replay, side, graph, BATCH - 1),
    )


def allocate(side: Side) -> Trial:
    return Trial(
        partial(time_calls, side, side.allocate, BATCH),
        lambda: expect("the size", side.allocate(1), LARGE),
    )


def instantiate(side: Side, make: Callable[[int], object]) -> Trial:
    def sample() -> float:
        start = time.perf_counter()
        graph = make(N_NODES)
        elapsed = time.perf_counter() - start
        expect_one_replay(side, graph, N_NODES)
        del graph
        side.collect()
        return elapsed * 1e3

    return Trial(sample)


def transfer(side: Side, is_write: bool) -> Trial:
    buffer = side.allocate_bytes(TRANSFER)
    original = np.arange(1, TRANSFER // 4 + 1, dtype="u4").view("u1")
    copy = np.zeros_like(original)
    write, read = partial(side.write, buffer, original), partial(side.read, buffer, copy)

    def check() -> None:
        if is_write:
            time_to_finish(side, read)
        expect("the number of changed bytes", np.count_nonzero(copy != original), 0)

    # A block from a pool may still hold the right bytes, from an earlier row.
    time_to_finish(side, partial(side.write, buffer, copy) if is_write else write)
    return Trial(lambda: time_to_finish(side, write if is_write else read) * 1e3, check)


TRIALS: dict[str, Callable[[Side], Trial]] = {
    "launch": lambda side: tally(side, side.launch, BATCH, 1),
    "fill": lambda side: overwrite(side, side.fill),
    "copy": lambda side: overwrite(side, side.copy),
    "record": record,
    "replay-1": lambda side: replay(side, 1),
    "replay-100": lambda side: replay(side, 100),
    "replay-captured": lambda side: replay(side, 100, is_captured=True),
    "update": update,
    "allocate": allocate,
    "build": lambda side: instantiate(side, side.build),
    "capture": lambda side: instantiate(side, side.capture),
    "write": lambda side: transfer(side, is_write=True),
    "read": lambda side: transfer(side, is_write=False),
}
