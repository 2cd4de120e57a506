# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the tests of from_torch() and capture_torch() share. It can be imported without a GPU."""

import pytest
from support import Cug, device, on_gpu

torch = nn = workloads = None
if on_gpu:
    import torch
    import workloads
    from torch import nn  # noqa: F401

    torch.cuda.set_device(device.get_id())

LATE = 40_000_000  # clock cycles: about a fiftieth of a second


def randn(*shape, **options):
    return torch.randn(shape, device="cuda", **options)


def make_network():
    return nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 4)).to("cuda")


def churn(turn=0):
    """Overwrites the blocks that PyTorch's allocator holds free, and now and then unmaps them."""
    if turn % 10 == 3:
        torch.cuda.empty_cache()
    sizes = [(512 << shift) + 512 * (turn % 7) for shift in range(0, 16, 2)] * 3
    return [torch.full((size,), 255, dtype=torch.uint8, device="cuda") for size in sizes]


def list_leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in list_leaves(item)]
    return [value]


def describe_layout(value):
    """For each tensor: its strides, the first tensor in its storage, and how far away that is."""
    firsts, layout = {}, []
    for index, leaf in enumerate(list_leaves(value)):
        if torch.is_tensor(leaf) and leaf.numel() > 0:
            storage = leaf.untyped_storage().data_ptr()
            first, address = firsts.setdefault(storage, (index, leaf.data_ptr()))
            layout.append((leaf.stride(), first, leaf.data_ptr() - address))
    return layout


def assert_same(actual, expected, place="result"):
    """Compares tensors bit for bit, in any nest of tuples, lists and dictionaries."""
    if torch.is_tensor(expected):
        assert torch.is_tensor(actual) and actual.device == expected.device, place
        assert workloads.have_same_bits(actual, expected), f"{place}: {actual}, not {expected}"
        return

    assert type(actual) is type(expected), place
    if isinstance(expected, dict):
        assert list(actual) == list(expected), place
        for key in expected:
            assert_same(actual[key], expected[key], f"{place}[{key!r}]")
    elif isinstance(expected, (tuple, list)):
        assert len(actual) == len(expected), place
        for index, pair in enumerate(zip(actual, expected)):
            assert_same(*pair, f"{place}[{index}]")
    else:
        assert actual == expected, place


class Pair:
    """A function and its from_torch(), with a count of how often the latter ran the Python."""

    def __init__(self, function, **options):
        def counted(*arguments, **keywords):
            self.runs += 1
            return function(*arguments, **keywords)

        self.runs = self.seed = 0
        self.eager, self.fast = function, Cug.from_torch(counted, **options)

    def compare(self, make_arguments, calls=4):
        """Calls both on equal, new arguments. Returns how many of our calls ran the Python."""
        before = self.runs
        for _ in range(calls):
            self.seed += 1
            outcomes = []
            for function in self.fast, self.eager:
                torch.manual_seed(self.seed)
                arguments = make_arguments()
                outcomes.append({"arguments": arguments, "result": function(*arguments)})
            assert_same(*outcomes, f"call {self.seed}")
            assert describe_layout(outcomes[0]) == describe_layout(outcomes[1])
        return self.runs - before


def check_replays(function, make_arguments, **options):
    """One eager call, one capture and three replays all do what the function does."""
    pair = Pair(function, **options)
    assert pair.compare(make_arguments, calls=5) == 2
    return pair


def check_workload(name, calls=100, **options):
    try:
        workload = workloads.make(name)
    except workloads.MissingPackage as reason:
        pytest.skip(str(reason))

    pair, previous = Pair(workload.function, **options), None
    for turn in range(calls):
        x = workload.make_input()
        others = churn(turn)
        result = pair.fast(x)
        workloads.check_result(workload.function, x, result)
        if turn % 10 == 4:
            assert all(bool(other.min() == 255) for other in others)

        # Results that were all alike, or not numbers, would prove nothing.
        assert result.isfinite().all() and (previous is None or not result.equal(previous))
        previous = result
        del others
    assert pair.runs == 2
