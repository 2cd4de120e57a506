# SPDX-License-Identifier: LGPL-2.1-or-later
"""Temporaries, and the workspaces that executables lay them out in."""

import pytest
from support import Cug, add, device, fails, get_kernel, memory, read, upload

SIZE = 4096

temporaries = Cug.TemporaryMemoryResource.new(device)


def copy(to, source, stream):
    get_kernel("copy").launch(stream, Cug.LaunchConfig.new(1, 4), [to, source, 4])


def count_up(values, steps, stream, size=SIZE):
    """Adds one at each step, in a temporary of its own."""
    latest = values
    for _ in range(steps):
        following = temporaries.allocate(size, stream).view("f4")
        copy(following, latest, stream)
        add(following, 1, stream)
        latest = following
    copy(values, latest, stream)


def counting(values, steps, size=SIZE):
    with Cug.GraphBuilder.new(device) as builder:
        count_up(values, steps, builder, size)
    return builder.get_graph()


def test_the_same_code_runs_eagerly_and_in_a_graph(stream):
    values = upload([0] * 4)
    count_up(values, 3, stream)
    counting(values, 3).instantiate().launch(stream)
    assert read(values, stream) == [6] * 4


def test_a_chain_needs_two_temporaries(stream):
    values = upload([0] * 4)
    with Cug.Workspace.new(device) as workspace:
        counting(values, 50).instantiate_with_workspace(0, workspace).launch(stream)
        assert repr(workspace) == f"<Cug.Workspace of {2 * SIZE} bytes>"
    assert read(values, stream) == [50] * 4


def test_executables_share_a_workspace_that_grows(stream):
    workspace, sizes, other = Cug.Workspace.new(device), [], Cug.Stream.new(device)
    workspace.connect("notify::size", lambda workspace, spec: sizes.append(workspace.props.size))
    first, second = upload([0] * 4), upload([0] * 4)
    small = counting(first, 2).instantiate_with_workspace(0, workspace)
    large = counting(second, 3, 4 * SIZE).instantiate_with_workspace(0, workspace)
    for _ in range(5):
        small.launch(stream)
        large.launch(other)

    assert read(first, stream) + read(second, other) == [10] * 4 + [15] * 4
    assert sizes == [2 * SIZE, 8 * SIZE]


def test_a_block_closes_a_workspace():
    with Cug.Workspace.new(device) as workspace:
        graph = counting(upload([0] * 4), 1)
    with fails("CLOSED", "workspace"):
        graph.instantiate_with_workspace(Cug.InstantiateFlags.NONE, workspace)


def test_a_graph_adds_a_temporary_that_only_nodes_can_use(stream):
    graph, result = Cug.Graph.new(device), memory.allocate(4)
    temporary = graph.add_temporary(4)
    graph.add_memcpy(graph.add_memset([], temporary, 7, 4), result, temporary)
    graph.instantiate().launch(stream)
    assert (read(result, stream, "i4"), temporary.get_address()) == ([7], 0)

    for misuse in (
        lambda: temporary.read(stream),
        lambda: add(temporary, 1, stream, 1),
        lambda: graph.add_input("x", temporary),
    ):
        with fails("INVALID_ARGUMENT", "temporary"):
            misuse()


@pytest.mark.parametrize("export", [memoryview, Cug.Buffer.__dlpack__])
def test_a_temporary_is_not_exported(export):
    with pytest.raises(BufferError):
        export(Cug.Graph.new(device).add_temporary(4))


def test_a_temporary_that_nothing_writes_is_refused():
    graph = Cug.Graph.new(device)
    graph.add_memcpy([], memory.allocate(4), graph.add_temporary(4))
    with fails("INVALID_ARGUMENT", "temporary"):
        graph.instantiate()
