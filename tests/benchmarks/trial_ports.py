# SPDX-License-Identifier: LGPL-2.1-or-later
"""The graph of rows-ports.c, launched with two pairs of views in turn."""

import numpy as np

from side import Side
from side_cug import Cug, Ours
from trials import BATCH, Trial, expect, time_calls

SOURCE = """
__global__ void accumulate (const unsigned *in, unsigned *out) { *out += *in; }
__global__ void relay (const unsigned *in, unsigned *out) { *out = *in; }
"""


def feed_ports(side: Side) -> Trial:
    if not isinstance(side, Ours):
        raise NotImplementedError

    words = [side.upload(np.array([value], "u4")) for value in (1, 2, 0, 0, 0)]
    x1, x2, between, y1, y2 = (word.view("u4") for word in words)
    program, stream = Cug.Program.new(side.device, SOURCE), side.stream
    with Cug.GraphBuilder.new(side.device) as builder:
        builder.add_input("x", x2)
        builder.add_output("y", y2)
        program.get_kernel("relay").launch(builder, side.config, [x2, between])
        program.get_kernel("accumulate").launch(builder, side.config, [between, y2])
    run = builder.get_graph().instantiate()

    def feed(count: int) -> None:
        for _ in range(count // 2):
            run.launch_with(stream, x=x1, y=y1)
            run.launch_with(stream, x=x2, y=y2)

    def check() -> None:
        totals = [int.from_bytes(word.read(stream), "little") for word in words[3:]]
        expect("each total", totals, [run.get_launch_count() // 2, run.get_launch_count()])

    return Trial(lambda: time_calls(side, feed, BATCH), check)
