# SPDX-License-Identifier: LGPL-2.1-or-later
"""from_torch() around torch.compile()."""

from support import needs_gpu
from torch_support import check_replays, check_workload, randn, torch

pytestmark = needs_gpu


def test_a_compiled_model_gives_its_own_bits():
    check_workload("compiled")


def test_a_compiled_function_stays_compiled_between_other_operators():
    fused = torch.compile(lambda x, y: (x.sin() * y + 1).relu(), dynamic=False)

    def function(x):
        doubled, shifted = x * 2, x + 1
        return fused(doubled, shifted) - (x * 3).cos() + doubled

    graph = check_replays(function, lambda: [randn(1 << 18)]).fast.graph
    assert len(graph.find_nodes("*triton*")) == 1 and not graph.find_nodes("*aten.sin*")
