# SPDX-License-Identifier: LGPL-2.1-or-later
"""A ledger of what a framework does on its own stream."""

import types

from support import Cug, add, collect, device, fails, read, upload


def test_a_block_on_a_foreign_stream_becomes_a_port():
    own = Cug.Stream.new(device)
    foreign = types.SimpleNamespace(__cuda_stream__=lambda: (0, own.get_handle()))
    captured, fresh = upload([1, 2, 3, 4]), upload([5, 6, 7, 8])
    address = captured.get_address()
    builder = Cug.GraphBuilder.new(device)
    builder.begin()

    with Cug.Ledger.new(builder, foreign) as ledger:
        collect()
        block = ledger.add_block(address, captured.get_size(), -1, -1, Cug.BlockFlags.PORT)
        assert ledger.mark() == 0
        add(captured, 10, own)
        assert ledger.add_operator("shift", Cug.OperatorFlags.EXHAUSTIVE, [], [address]) == 1
        graph = builder.end()
        ledger.relocate()
        assert ledger.get_fate(block) == Cug.BlockFate.PORT
        graph.add_input("x", ledger.get_port_memory(block))

    run = graph.instantiate()
    run.get_port("x").set_value(fresh)
    run.launch(own)
    assert [node.get_label() for node in graph.get_nodes()] == ["shift"]
    assert list(read(fresh, own)) == [15, 16, 17, 18]
    assert list(read(captured, own)) == [1, 2, 3, 4]
    with fails("CLOSED", "ledger was closed"):
        ledger.mark()
