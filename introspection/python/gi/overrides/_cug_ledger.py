# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's form of the ledger. Its entries are made for each operator, so they are in C."""

from __future__ import annotations

from gi.overrides._cug_builder import GraphBuilder
from gi.overrides._cug_graphs import Workspace
from gi.overrides._cug_interop import as_stream
from gi.overrides._cug_mixins import Closable, StreamLike
from gi.overrides._cug_publish import Cug, publish


@publish
class Ledger(Cug.Ledger, Closable):
    @staticmethod
    def new(builder: GraphBuilder, stream: StreamLike | None = None) -> Ledger:
        return Cug.Ledger.new(builder, None if stream is None else as_stream(stream, builder))

    def relocate(self, workspace: Workspace | None = None) -> bool:
        return super().relocate(workspace)
