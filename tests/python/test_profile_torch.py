# SPDX-License-Identifier: LGPL-2.1-or-later
"""Profiles of from_torch()'s executables, alone and beside PyTorch's own profiler."""

import re
from typing import Any

import pytest
from support import Cug, fails, needs_gpu
from torch_support import assert_same, nn, randn, torch

pytestmark = needs_gpu
LAUNCHES = 10


@pytest.fixture(scope="module")
def fast() -> Any:
    """Its first layer has 64 times the work of its last."""
    model = nn.Sequential(nn.Linear(2048, 2048), nn.Tanh(), nn.Linear(2048, 32))
    function = Cug.from_torch(model.to("cuda").requires_grad_(False))
    x = randn(1024, 2048)
    for _ in range(3):
        assert_same(function(x), model(x))
    return function


def take_profile(fast: Any) -> Cug.Profile:
    return fast.executable.profile(torch.cuda.current_stream(), LAUNCHES)


def list_counts(profile: Cug.Profile) -> list[tuple[str, int]]:
    return sorted((entry.get_description(), entry.get_count()) for entry in profile)


def start_their_profiler() -> Any:
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def run_kernel(x: Any) -> None:
    x.cos()
    torch.cuda.synchronize()


def count_kernels(profiler: Any) -> int:
    return sum(
        event.device_type == torch.autograd.DeviceType.CUDA and "cos_kernel" in event.name
        for event in profiler.events()
    )


def test_the_table_sums_by_layer_and_names_short_kernels(fast: Any) -> None:
    profile = take_profile(fast)
    table = str(profile)
    sums = re.findall(r"^ *([\d.]+) +[\d.]+% +[\d.]+ +\d+  (\d)$", table, re.MULTILINE)
    assert sorted(layer for _, layer in sums) == ["0", "1", "2"] and sums[0][1] == "0", table

    labels = {entry: entry.get_node().label or "" for entry in profile if entry.get_node()}
    for time, layer in sums:
        own = [entry for entry, label in labels.items() if label.startswith(f"{layer}/")]
        total = sum(entry.get_total_time() for entry in own)
        assert float(time) == pytest.approx(total / LAUNCHES, abs=0.06), table

    for description, count in list_counts(profile):
        kernel = description.partition(": ")[2]
        assert count == LAUNCHES and len(kernel) <= 72 and not kernel.startswith("_Z"), table
    assert re.search(r"aten\.tanh: .*elementwise_kernel", table), table


def test_the_two_profilers_take_turns(fast: Any) -> None:
    x, before = randn(64), take_profile(fast)
    for _ in range(2):
        with start_their_profiler() as theirs:
            run_kernel(x)
        assert count_kernels(theirs) == 1

        after = take_profile(fast)
        assert list_counts(after) == list_counts(before)
        # Their profiler leaves a clock of another unit behind.
        assert after[0].get_mean_time() == pytest.approx(before[0].get_mean_time(), rel=0.3)


def test_ours_is_refused_within_theirs_which_goes_on(fast: Any) -> None:
    x = randn(64)
    with start_their_profiler() as theirs:
        run_kernel(x)
        with fails("NOT_SUPPORTED", "another profiler"):
            take_profile(fast)
        run_kernel(x)

    assert count_kernels(theirs) == 2
    assert take_profile(fast)[0].get_count() == LAUNCHES
