# SPDX-License-Identifier: LGPL-2.1-or-later
"""from_torch() gives eager's bits for whole models."""

import pytest
from support import needs_gpu
from torch_support import check_workload

pytestmark = needs_gpu
NAMES = ["pinn", "inception", "llama", "gradients", "resnet18", "attention", "product", "fft"]


@pytest.mark.parametrize("name", NAMES)
def test_a_workload_gives_eagers_bits(name):
    check_workload(name)


@pytest.mark.parametrize("name", ["pinn", "gradients", "resnet18", "attention"])
def test_a_workload_gives_eagers_bits_without_optimizing(name):
    check_workload(name, calls=10, optimize=False)
