# SPDX-License-Identifier: LGPL-2.1-or-later

import pytest

pytest.register_assert_rewrite("support")

from support import Cug, device  # noqa: E402


@pytest.fixture
def stream():
    with Cug.Stream.new(device) as stream:
        yield stream
        stream.synchronize()


@pytest.fixture
def builder():
    builder = Cug.GraphBuilder.new(device)
    yield builder
    builder.close()
