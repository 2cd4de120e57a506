# SPDX-License-Identifier: LGPL-2.1-or-later
"""from_torch() around torch.compile(), Triton and TorchScript."""

import pytest
from support import needs_gpu, on_gpu
from torch_support import (
    Pair, assert_same, check_replays, check_workload, make_network, nn, randn, torch
)

pytestmark = needs_gpu

if on_gpu:
    import triton
    import triton.language as tl

    @triton.jit
    def subtract_by_table(out, table, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(table).to(tl.pointer_type(tl.float32))
        y = tl.load(table + 1).to(tl.pointer_type(tl.float32))
        tl.store(out + i, tl.load(x + i) - tl.load(y + i))


def test_a_compiled_model_gives_its_own_bits():
    check_workload("compiled")


def test_a_compiled_function_stays_compiled_between_other_operators():
    fused = torch.compile(lambda x, y: (x.sin() * y + 1).relu(), dynamic=False)

    def function(x):
        doubled, shifted = x * 2, x + 1
        return fused(doubled, shifted) - (x * 3).cos() + doubled

    graph = check_replays(function, lambda: [randn(1 << 18)]).fast.graph
    assert len(graph.find_nodes("*triton*")) == 1 and not graph.find_nodes("*aten.sin*")


def test_gradients_that_only_compiled_code_reads_are_followed():
    @torch.compile(dynamic=False)
    def descend(weights):
        with torch.no_grad():
            for weight in weights:
                weight.sub_(0.1 * weight.grad)

    def train(is_fast):
        torch.manual_seed(1)
        model = nn.Linear(8, 8).to("cuda")
        weights = list(model.parameters())
        pair = Pair(lambda: descend(weights))
        for _ in range(6):
            model.zero_grad()
            model(randn(4, 8)).square().sum().backward()
            pair.fast() if is_fast else pair.eager()
        assert pair.runs <= 3
        return weights

    expected = train(is_fast=False)
    assert_same(train(is_fast=True), expected)


def fill_elements(addresses):
    table = torch.zeros(len(addresses), dtype=torch.int64, device="cuda")
    for index, address in enumerate(addresses):
        table[index] = address
    return table


@pytest.mark.parametrize("make_table", [
    lambda addresses: torch.tensor(addresses, device="cuda"),
    lambda addresses: torch.cat([torch.full((1,), item, device="cuda") for item in addresses]),
    fill_elements,
], ids=["tensor", "full", "elements"])
def test_a_kernel_reaches_arguments_through_a_table_of_addresses(make_table):
    def function(x, y):
        out = torch.empty_like(x)
        subtract_by_table[(len(x) // 256,)](out, make_table([x.data_ptr(), y.data_ptr()]), 256)
        return out * 2

    check_replays(function, lambda: [randn(1 << 14), randn(1 << 14)])


def test_a_traced_module_is_replayed():
    model = torch.jit.trace(make_network().eval(), randn(2, 16))
    with torch.no_grad():
        for _ in range(3):  # TorchScript optimises after its first calls.
            model(randn(2, 16))
        check_replays(model, lambda: [randn(2, 16)])
