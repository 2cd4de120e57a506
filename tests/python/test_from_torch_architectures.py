# SPDX-License-Identifier: LGPL-2.1-or-later
"""from_torch() gives eager's bits for models as other packages write them."""

import pytest
from support import needs_gpu
from torch_support import check_workload

pytestmark = needs_gpu


@pytest.mark.parametrize("name", ["mobilenet", "swin", "bert"])
def test_an_architecture_gives_eagers_bits(name):
    check_workload(name)
