# SPDX-License-Identifier: LGPL-2.1-or-later
"""Keeps the history of PyTorch's allocator during a capture."""

from __future__ import annotations

import contextlib
import itertools
import threading
from typing import Iterator

import torch

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_interop import new_error
from gi.overrides._cug_torch_blocks import Block, list_blocks
from gi.overrides._cug_torch_sites import Site
from gi.repository import Cug

serial_numbers = itertools.count()
lock = threading.Lock()
users: list[History] = []  # of a history that we have started


class History:
    """The phases of one capture. Each begins at a time, which is a count of nodes."""

    def __init__(self, device: Cug.Device) -> None:
        self.ordinal = device.get_id()
        self.prefix = f"cug {next(serial_numbers)}:"
        self.times: list[int] = []
        self.sites: list[Site | None] = []  # None between operators
        self.is_borrowed = False

    def __enter__(self) -> History:
        self.outer_metadata = private.get_metadata()
        with lock:
            self.is_borrowed = not users and private.has_history()
            if not self.is_borrowed:
                if not users:
                    private.start_history()
                users.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        private.set_metadata(self.outer_metadata)
        with lock:
            if not self.is_borrowed:
                users.remove(self)
                if not users:
                    private.stop_history()

    def begin_phase(self, time: int, site: Site | None = None) -> None:
        private.set_metadata(f"{self.prefix}{len(self.times)}")
        self.times.append(time)
        self.sites.append(site)

    def begin(self, time: int) -> None:
        self.begin_phase(time)
        if self.is_borrowed:
            torch.UntypedStorage(1, device=torch.device("cuda", self.ordinal))

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """What is allocated within counts as having been there before the capture."""
        metadata = private.get_metadata()
        private.set_metadata("")
        try:
            yield
        finally:
            private.set_metadata(metadata)

    def list_blocks(self) -> list[Block]:
        snapshot = private.take_snapshot()
        segments = [part for part in snapshot["segments"] if part["device"] == self.ordinal]
        blocks = list_blocks(snapshot["device_traces"][self.ordinal], segments, self.prefix)
        if self.is_borrowed and not any(block.born == 0 for block in blocks):
            raise new_error(
                Cug.CudaError.NOT_SUPPORTED,
                "A capture needs every event of PyTorch's allocator, and the memory history that "
                "is being recorded has lost some: stop it, or record all events with more entries",
            )
        return blocks

    def get_span(self, block: Block) -> tuple[int, int]:
        """Gives the times of a block's birth and death, as a ledger takes them."""
        born = -1 if block.born is None else self.times[block.born]
        if block.died is None:
            return born, -1
        return born, self.times[min(block.died + 1, len(self.times) - 1)]
