# SPDX-License-Identifier: LGPL-2.1-or-later
"""Enters PyTorch's operators and blocks in a ledger while a builder captures them."""

from __future__ import annotations

import contextlib
import sys
import threading
import weakref
from typing import Any, Iterable, Iterator

import torch
from torch import Tensor

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_torch_blocks import Block
from gi.overrides._cug_torch_history import History
from gi.overrides._cug_torch_hosts import COPIES, HostTensors, is_address
from gi.overrides._cug_torch_pools import Lease, allocating_our_segments
from gi.overrides._cug_torch_random import Draws, find_generator
from gi.overrides._cug_torch_schemas import Traits, list_items
from gi.overrides._cug_torch_sites import ModulePaths, Site, find_raising_site, find_site
from gi.repository import Cug, GLib

OPAQUE, SCRATCH = int(Cug.OperatorFlags.OPAQUE), int(Cug.OperatorFlags.SCRATCH)
MASKS = torch.bool, torch.uint8


class Open(threading.local):
    recording: Recording | None = None


innermost = Open()


class Keepsakes:
    """What a graph holds of PyTorch's. The library does not look into it."""

    def __init__(self, *things: object) -> None:
        self.things = things


class Uses:
    """The memory that one call of an operator is given."""

    __slots__ = "reads", "writes", "hosts", "flags"

    def __init__(self, flags: int) -> None:
        self.reads: list[int] = []
        self.writes: list[int] = []
        self.hosts: list[tuple[Any, bool]] = []  # each host tensor, and whether it is written
        self.flags = flags


def needs_host_for_shape(traits: Traits, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    if traits.name == "aten.index":
        return any(index is not None and index.dtype in MASKS for index in args[1])
    return traits.get_argument("output_size", args, kwargs) is None


def broke_capture(error: BaseException) -> bool:
    is_pytorchs = isinstance(error, RuntimeError) and not isinstance(error, GLib.Error)
    return is_pytorchs and "captur" in str(error).lower()


def explain_failure(site: Site, error: BaseException) -> GLib.Error:
    return site.refuse(f"a capture does not allow it. PyTorch says: {str(error).splitlines()[0]}")


class Recording(private.Mode):
    """One stretch of PyTorch's work in a capture. With hosts, it also watches host tensors."""

    def __init__(
        self, builder: Cug.GraphBuilder, lease: Lease, hosts: HostTensors | None = None
    ) -> None:
        super().__init__()
        self.device: Any = builder.get_device()
        self.ordinal = self.device.get_id()
        self.builder, self.stream, self.hosts = builder, lease.stream, hosts
        self.ledger = Cug.Ledger.new(builder, self.stream.ours)
        self.history = History(self.device)
        self.draws: dict[int, Draws] = {}

        self.handles = {self.stream.handle}  # of the streams that operators ran on
        self.results: dict[int, int] = {}  # the phase that last made a tensor at each address
        self.products: set[int] = set()  # the phases of operators that use cuBLAS
        self.storages: dict[int, weakref.ref[Any]] = {}  # of the other tensors that were used
        self.kept: list[Any] = []  # tensors that the graph needs, and nothing else may keep
        self.refusal: GLib.Error | None = None

    @contextlib.contextmanager
    def watching(self, generators: Iterable[Any] = ()) -> Iterator[None]:
        """Records the block's work. The caller keeps the history, and chooses the pool.

        The generators are those that it is known to draw from.
        """
        with contextlib.ExitStack() as stack:
            # The pool serves this thread alone, so backward() must run on it.
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
            self.paths = ModulePaths(stack.enter_context(private.listing_called_modules()))
            stack.callback(setattr, innermost, "recording", innermost.recording)
            innermost.recording = self

            # A weight that autocast has cast before would be frozen, and one cast now is not real.
            torch.clear_autocast_cache()
            stack.callback(torch.clear_autocast_cache)

            self.history.begin(self.ledger.mark())
            # Its traceback leads back here.
            stack.callback(setattr, self, "refusal", None)
            with contextlib.ExitStack() as self.generators:
                for generator in generators:
                    self.get_draws(generator, is_early=True)
                with self.explaining_failure(), self:
                    yield
            with self:
                for draws in self.draws.values():
                    draws.offset.add_(draws.total)
            self.history.begin_phase(self.ledger.mark())

    @contextlib.contextmanager
    def explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if broke_capture(error):
                raise self.refusal or explain_failure(find_raising_site(error), error) from error
            raise

        # The code has caught it, and so has done something else than it does in eager.
        if self.refusal is not None and self.hosts is not None:
            raise self.refusal

    def handle(
        self, operator: private.Operator, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        traits = operator.traits
        if traits.is_view or innermost.recording is not self:
            return operator.run(*args, **kwargs)

        caller = sys._getframe(2)
        site = find_site(traits.name, caller)
        try:
            return self.record(operator, args, kwargs, site, self.paths.find_prefix(caller))
        except GLib.Error as error:
            if traits.is_known:
                self.refusal = error
            raise
        except RuntimeError as error:
            if not broke_capture(error) and self.is_capturing():
                raise
            self.refusal = explain_failure(site, error)
            raise self.refusal from error

    def is_capturing(self) -> bool:
        try:
            return self.ledger.mark() >= 0
        except GLib.Error:
            return False

    def record(
        self,
        operator: private.Operator,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        site: Site,
        prefix: str,
    ) -> Any:
        traits, history = operator.traits, self.history
        uses = self.list_uses(traits, args, kwargs)
        if self.hosts is not None and (uses.hosts or not (uses.reads or uses.writes)):
            if not self.hosts.involves_device(uses.reads + uses.writes, kwargs):
                return self.hosts.run(operator, args, kwargs, uses.hosts, site)

        if (traits.reads_on_host or traits.has_dynamic_shape) and (uses.reads or uses.writes):
            self.check_replayable(traits, args, kwargs, site)
        if self.hosts is not None and uses.hosts:
            with history.aside():
                args, addresses = self.hosts.prepare(traits, args, kwargs, uses.hosts, site)
            uses = self.list_uses(traits, args, kwargs)
            uses.writes += addresses
            uses.flags |= OPAQUE * bool(addresses)
        if traits.draws or not traits.is_known:
            self.prepare_to_draw(traits, args, kwargs, uses)

        if uses.hosts and traits.name in COPIES:
            for tensor, is_written in uses.hosts:
                (uses.writes if is_written else uses.reads).append(tensor.data_ptr())

        phase = len(history.times)
        self.handles.add(private.get_current_handle(self.ordinal))
        history.begin_phase(self.ledger.mark(), site)
        if uses.flags & SCRATCH:
            self.products.add(phase)
            if not self.stream.has_blas_workspace:
                self.make_blas_workspace()
        result = operator.run(*args, **kwargs)
        history.begin_phase(
            self.ledger.add_operator(prefix + traits.name, uses.flags, uses.reads, uses.writes)
        )

        for item in (result,) if type(result) is Tensor else list_items(result):
            if isinstance(item, Tensor):
                self.note_result(item, phase, uses)
        return result

    def list_uses(self, traits: Traits, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Uses:
        uses, count = Uses(traits.flags), len(args)
        for position, name, is_written in traits.slots:
            value = args[position] if position < count else kwargs.get(name)
            for item in (value,) if type(value) is Tensor else list_items(value):
                if isinstance(item, Tensor):
                    self.note_argument(item, is_written, uses)
                    # Another library's table of 64-bit integers may hold addresses.
                    if not traits.is_known and item.dtype in (torch.int64, torch.uint64):
                        uses.flags |= OPAQUE
                elif type(item) is int and is_address(item):
                    uses.writes.append(item)
                    uses.flags |= OPAQUE
        return uses

    def note_argument(self, tensor: Any, is_written: bool, uses: Uses) -> None:
        ordinal = tensor.get_device()
        if ordinal < 0:
            uses.hosts.append((tensor, is_written))
            # A node may copy it, and its allocator does not know when the graph runs.
            self.kept.append(tensor)
        elif ordinal != self.ordinal or tensor.layout is not torch.strided or tensor.is_nested:
            uses.flags |= OPAQUE
            uses.reads.append(0)
            self.kept.append(tensor)
        else:
            address = tensor.data_ptr()
            (uses.writes if is_written else uses.reads).append(address)
            if address not in self.results:
                self.storages[address] = weakref.ref(tensor.untyped_storage())

    def note_result(self, tensor: Any, phase: int, uses: Uses) -> None:
        if not tensor.is_cuda:
            if self.hosts is not None:
                self.hosts.note_result(tensor)
            self.kept.append(tensor)
        elif tensor.layout is torch.strided and (address := tensor.data_ptr()) not in uses.writes:
            self.results[address] = phase

    def check_replayable(
        self, traits: Traits, args: tuple[Any, ...], kwargs: dict[str, Any], site: Site
    ) -> None:
        if traits.reads_on_host:
            raise site.refuse(
                "it reads a tensor's value on the host, as item() and `if tensor` do. "
                "Keep the value in a tensor, or read it outside"
            )
        if traits.has_dynamic_shape and needs_host_for_shape(traits, args, kwargs):
            raise site.refuse(
                "the shape of its result depends on the data. Use a form with a fixed shape, "
                "such as torch.where()"
            )

    def prepare_to_draw(
        self, traits: Traits, args: tuple[Any, ...], kwargs: dict[str, Any], uses: Uses
    ) -> None:
        generator = find_generator(traits, args, kwargs, self.ordinal)
        if generator is None:
            return

        draws = self.get_draws(generator, is_early=False)
        if traits.is_known:
            uses.reads += draws.seed.data_ptr(), draws.offset.data_ptr()

    def get_draws(self, generator: Any, is_early: bool) -> Draws:
        draws = self.draws.get(private.identify(generator))
        if draws is None:
            draws = self.draws[private.identify(generator)] = Draws(generator)
            with self.history.aside():
                self.generators.enter_context(
                    draws.capturing(self.device, self.hosts is not None, is_early)
                )
            for tensor in draws.seed, draws.offset:
                self.storages[tensor.data_ptr()] = weakref.ref(tensor.untyped_storage())
                self.kept.append(tensor)
        return draws

    def make_blas_workspace(self) -> None:
        """It lasts as long as the stream, so it must not be cut from a block of the capture's."""
        self.stream.has_blas_workspace = True
        with allocating_our_segments(self.device), torch.cuda.stream(self.stream.theirs):
            torch.cuda.current_blas_handle()

    def list_storages(self) -> dict[int, Any]:
        """Lists, by address, the storages that operators were given and that are still alive."""
        storages = [storage() for storage in self.storages.values()]
        return {storage.data_ptr(): storage for storage in storages if storage is not None}

    def is_result(self, block: Block) -> bool:
        return block.born is not None and self.results.get(block.address) == block.born

    def flag_leftover(self, block: Block) -> Cug.BlockFlags:
        """It is no tensor that the capture has seen. What a product leaves is a workspace."""
        if block.born in self.products:
            self.stream.workspaces.add((block.address, block.size))
        if (block.address, block.size) in self.stream.workspaces:
            return Cug.BlockFlags.SCRATCH | Cug.BlockFlags.BLANK
        return Cug.BlockFlags.SCRATCH

    def enter_blocks(
        self, blocks: list[Block], storages: dict[int, Any], ports: set[int]
    ) -> list[tuple[Block, int]]:
        """Returns the blocks with their numbers. Other allocators' storages become blocks too."""
        alive = {block.address for block in blocks if block.died is None}
        others = [
            Block(address, storage.nbytes(), 0)
            for address, storage in storages.items()
            if address not in alive and storage.nbytes() > 0
        ]

        entries = []
        for block in blocks + others:
            flags = 0
            if block.died is None and block.address in ports:
                flags = Cug.BlockFlags.PORT
            elif block.died is None and block.stream in self.handles:
                if block.address not in storages and not self.is_result(block):
                    flags = self.flag_leftover(block)
            born, died = self.history.get_span(block)
            number = self.ledger.add_block(block.address, block.size, born, died, flags)
            entries.append((block, number))
        return entries
