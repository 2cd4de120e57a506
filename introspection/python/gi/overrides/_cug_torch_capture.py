# SPDX-License-Identifier: LGPL-2.1-or-later
"""The second call with a key, which turns the function into a graph with ports."""

from __future__ import annotations

import contextlib
import gc
import weakref
from typing import Any, Callable, Hashable, NamedTuple

import torch
from torch import Tensor, nn

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_interop import new_error
from gi.overrides._cug_torch_blocks import Block
from gi.overrides._cug_torch_calls import Call, Gradients
from gi.overrides._cug_torch_hosts import LARGEST_COMPARED, HostTensors, read_bytes
from gi.overrides._cug_torch_outputs import Outputs
from gi.overrides._cug_torch_pools import Lease, allocating_our_segments
from gi.overrides._cug_torch_ports import view_port
from gi.overrides._cug_torch_recording import Keepsakes, Recording
from gi.overrides._cug_torch_rehearsal import Rehearsal
from gi.overrides._cug_torch_replay import Conditions, Effects, Replay, Slot
from gi.overrides._cug_torch_results import Layout
from gi.overrides._cug_torch_sites import Site
from gi.overrides._cug_torch_spans import SpanSet
from gi.overrides._cug_torch_stand_ins import StandIns
from gi.overrides._cug_torch_state import (
    State, find_instances, get_storage_address, is_dense, is_trainable, list_modules
)
from gi.overrides._cug_torch_trees import (
    build, claim_name, flatten, list_constants, name_arguments, name_tensors
)
from gi.repository import Cug, GLib

UNUSED, HELD = Cug.BlockFate.UNUSED, Cug.BlockFate.HELD


def refuse(message: str) -> GLib.Error:
    return new_error(Cug.CudaError.NOT_SUPPORTED, message)


def get_signature_source(function: Callable[..., Any]) -> Callable[..., Any]:
    return private.get_uncompiled(function).forward if isinstance(function, nn.Module) else function


class Leftover(NamedTuple):
    """Memory of the capture that the function may have stored, and the source that it stood for."""

    storage: Callable[[], Any]  # weakly
    offset: int
    slot: Slot

    def fill(self, sources: list[Any]) -> None:
        storage, layout = self.storage(), Layout((self.slot.size,), (1,), torch.uint8)
        if storage is not None:
            contents = layout.view(sources[self.slot.source], 0)
            layout.view_storage(storage, self.offset).copy_(contents)


class Capture:
    """Its methods run once each, in their order here."""

    def __init__(
        self, function: Callable[..., Any], call: Call, rehearsal: Rehearsal, fixes_leaves: bool
    ) -> None:
        self.function, self.call = function, call
        self.names = name_arguments(get_signature_source(function), call.tree)
        self.tensors = rehearsal.list_tensors()
        self.entry = State(rehearsal.state.modules, is_used=lambda tensor: True)
        self.modes = self.entry.read_modes() | {id(t): t.requires_grad for t in self.tensors}
        self.tracks_gradients, self.generators = rehearsal.saw_grad_mode, rehearsal.generators
        self.backups = [(leaf, leaf.data, leaf.grad) for leaf in self.tensors if leaf.is_leaf]
        for name, tensor in zip(self.names, call.tensors):
            if tensor.is_cpu and read_bytes(tensor) is None:
                raise refuse(
                    f"The argument “{name}” is a host tensor of more than {LARGEST_COMPARED} "
                    "bytes, which no replay would read: move it to the GPU before the call"
                )

        self.inputs = call.tensors
        self.gradients_key: Hashable = None
        self.gradients, self.fixed = Gradients([], []), set[int]()
        if rehearsal.uses_gradients:
            self.choose_leaves(rehearsal.list_leaves(), fixes_leaves)

    def choose_leaves(self, leaves: list[Any], fixes_leaves: bool) -> None:
        # An optimizer may know a parameter, or a leaf that has come twice, and miss its stand-in.
        known, arguments = set(map(id, leaves)) if fixes_leaves else set(), self.call.tensors
        self.fixed = {
            index
            for index, tensor in enumerate(arguments)
            if id(tensor) in known or isinstance(tensor, nn.Parameter)
        }

        places = {id(tensor): index for index, tensor in enumerate(arguments)}
        self.gradients = Gradients(
            [i for i in places.values() if arguments[i].is_cuda and arguments[i].is_leaf],
            [leaf for leaf in leaves if leaf.is_cuda and id(leaf) not in places],
        )
        self.inputs, self.gradients_key = self.gradients.extend(arguments)

        paths: dict[int, str] = {}
        for module in self.entry.modules:
            for path, parameter in module.named_parameters():
                paths.setdefault(id(parameter), path)
        names = [self.names[index] for index in self.gradients.arguments]
        names += [paths.get(id(leaf), f"leaf{i}") for i, leaf in enumerate(self.gradients.others)]
        self.gradient_names = [f"{name}.grad" for name in names]
        for name, leaf in zip(self.gradient_names, self.gradients.list_leaves(arguments)):
            self.names += [name] * (leaf.grad is not None)

    def record(self, device: Cug.Device, lease: Lease) -> None:
        self.device, self.lease = device, lease
        versions = list(map(private.get_version, self.tensors))

        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.cuda.device(device.get_id()))
            stack.enter_context(torch.cuda.stream(lease.stream.theirs))
            stack.enter_context(allocating_our_segments(device))
            stack.enter_context(private.showing_uploads())
            self.stand_ins = StandIns(self.inputs, self.fixed)
            self.hosts = HostTensors(device, self.inputs)

            builder = stack.enter_context(Cug.GraphBuilder.new_for_stream(lease.stream.ours))
            self.recording = Recording(builder, lease, self.hosts)
            stack.enter_context(self.recording.history)
            with self.stand_ins.replacing_gradients(self.inputs, self.gradients) as leaves:
                self.run_function(leaves)
            self.list_blocks()

        self.graph = builder.get_graph()
        self.written_kept = [
            tensor for tensor, version in zip(self.tensors, versions)
            if private.get_version(tensor) != version
        ]

    def run_function(self, leaves: list[Any]) -> None:
        given = self.stand_ins.tensors[:len(self.call.tensors)]
        args, kwargs = build(self.call.tree, iter(given))
        before = [leaf.grad for leaf in leaves]
        with self.recording.watching(self.generators):
            result = self.function(*args, **kwargs)
        self.check_arguments((args, kwargs), given)

        tensors: list[Any] = []
        self.outputs, self.tree = Outputs(), flatten(result, Tensor, tensors)
        self.results = list(map(self.outputs.add, tensors, name_tensors(self.tree, "output")))
        self.new_gradients = [
            (i, None if leaf.grad is None else self.outputs.add(leaf.grad, self.gradient_names[i]))
            for i, leaf in enumerate(leaves)
            if leaf.grad is not before[i]
        ]
        self.entangled = self.stand_ins.cut_histories()

    def check_arguments(self, arguments: object, given: list[Any]) -> None:
        tensors: list[Any] = []
        tree = flatten(arguments, Tensor, tensors)
        if tree != self.call.tree or list(map(id, tensors)) != list(map(id, given)):
            raise refuse(
                "The function changes a list, a dictionary or another object among its arguments, "
                "which no replay can: return what is new, or change the tensors in place"
            )

        index = self.stand_ins.find_reshaped()
        if index is not None:
            raise refuse(
                f"The function changes the shape or the storage of “{self.names[index]}”, which no "
                "replay can: make a view of it instead"
            )

    def list_survivors(self) -> list[Block]:
        returned, sites = self.outputs.list_addresses(), self.recording.history.sites
        return [
            block
            for block in self.blocks
            if block.born is not None and block.died is None and block.address not in returned
            # What an operator keeps without returning it is a cache of its library's.
            and (sites[block.born] is None or self.recording.is_result(block))
        ]

    def list_blocks(self) -> None:
        self.blocks = self.recording.history.list_blocks()
        if self.list_survivors():
            gc.collect()
            self.blocks = self.recording.history.list_blocks()

    def relocate(self, workspace: Cug.Workspace | None) -> None:
        ledger, areas = self.recording.ledger, self.stand_ins.areas
        alive = [block for block in self.blocks if block.died is None]
        born = {block.address for block in alive if block.born is not None}
        self.recipes = self.outputs.make_recipes(self.stand_ins, born, self.hosts)

        replaced = {area.storage.data_ptr() for area in areas}
        self.check_constants(born | replaced)
        storages = self.recording.list_storages()
        for address in replaced:
            storages.pop(address, None)
        entries = self.recording.enter_blocks(
            [block for block in self.blocks if block.address not in replaced],
            storages,
            born & self.outputs.list_addresses(),
        )
        self.input_numbers = [
            ledger.add_block(area.address, area.group.size, -1, -1, Cug.BlockFlags.PORT)
            for area in areas
        ]
        ledger.relocate(workspace)

        self.numbers = {block.address: number for block, number in entries if block.died is None}
        self.check_survivors()
        self.keep_used(
            [block for block, number in entries if block.born is None and self.is_used(number)],
            storages,
        )

    def check_constants(self, addresses: set[int]) -> None:
        for constant in list_constants(self.tree):
            for tensor in constant.list_tensors():
                if is_dense(tensor) and get_storage_address(tensor) in addresses:
                    raise refuse(
                        f"The function returns a tensor within a {type(constant.value).__name__}, "
                        "which no replay can make: use a tuple, a dictionary or a dataclass"
                    )

    def is_used(self, number: int) -> bool:
        return self.recording.ledger.get_fate(number) != UNUSED

    def check_survivors(self) -> None:
        for block in self.list_survivors():
            if self.recording.ledger.get_fate(self.numbers[block.address]) != HELD:
                site = self.recording.history.sites[block.born or 0] or Site("Compiled code")
                raise site.refuse(
                    "its result outlives the call, but is neither returned nor a .grad. Return it, "
                    "or copy_() it into a tensor that is there before the call"
                )

    def keep_used(self, blocks: list[Block], storages: dict[int, Any]) -> None:
        """Finds the tensors in the memory from before that the graph uses."""
        if any(block.died is not None for block in blocks):
            raise refuse(
                "The function uses a tensor from before the call and then releases it, so no "
                "replay would find it: pass it as an argument"
            )

        self.captured = SpanSet((block.address, block.size) for block in blocks)
        self.used = {block.address for block in blocks} | self.outputs.list_addresses()
        own = self.recording.handles
        if any(block.address not in storages and block.stream not in own for block in blocks):
            self.tensors += [
                tensor for tensor in find_instances(Tensor) if is_dense(tensor) and tensor.is_cuda
            ]

        self.used -= {area.storage.data_ptr() for area in self.stand_ins.areas}
        self.used -= {output.storage.data_ptr() for output in self.outputs.blocks}
        self.tensors = list(filter(self.is_captured, self.tensors))
        kept = [storage for address, storage in storages.items() if address in self.used]
        kept += [tensor.untyped_storage() for tensor in self.tensors]
        self.graph.keep_alive(Keepsakes(self.lease, kept, self.recording.kept, self.hosts.uploads))

        for name, member in self.entry.list_replaced():
            if is_dense(member) and self.is_captured(member):
                raise refuse(
                    f"The function reads a module's tensor “{name}” and then replaces it, which no "
                    "replay can: change it in place, with copy_()"
                )

    def is_captured(self, tensor: Any) -> bool:
        return tensor.is_cuda and get_storage_address(tensor) in self.used

    def list_missed_leaves(self) -> list[Any]:
        """Lists those whose gradients the graph uses, though the rehearsal did not show it."""
        candidates = self.tensors
        members = set(map(id, self.entry.tensors))
        if self.gradients_key is None and not members.issuperset(map(id, candidates)):
            candidates = candidates + find_instances(nn.Parameter)

        known = set(map(id, self.gradients.list_leaves(self.inputs)))
        return [
            leaf
            for leaf in candidates
            if is_trainable(leaf)
            if is_dense(leaf.grad) and self.is_captured(leaf.grad) and id(leaf) not in known
        ]

    def restore(self) -> None:
        """What the function has put into modules and weights was never computed."""
        self.entry.restore_members()
        for leaf, data, gradient in self.backups:
            if leaf.data_ptr() != data.data_ptr():
                leaf.data = data
            if leaf.grad is not gradient:
                leaf.grad = gradient

    def add_inputs(self, taken: set[str]) -> list[Slot]:
        ledger, slots = self.recording.ledger, []
        for area, number in zip(self.stand_ins.areas, self.input_numbers):
            group, first = area.group, min(area.group.members)
            if first >= len(self.call.tensors) and not self.is_used(number):
                continue

            slot = Slot(claim_name(self.names[first], taken), group.members[0], group.size)
            slot.overlaps = self.captured.overlaps(self.inputs[slot.source].data_ptr(), slot.size)
            if slot.overlaps and ledger.get_fate(number) not in (UNUSED, Cug.BlockFate.PORT):
                raise refuse(
                    f"The argument “{slot.name}” shares memory with a tensor that the function has "
                    "captured, and the graph must work on a copy of it: pass a clone()"
                )

            tensors = {id(self.stand_ins.tensors[index]) for index in group.members}
            layout = Layout.of(self.stand_ins.tensors[first]) if len(tensors) == 1 else None
            memory = ledger.get_port_memory(number)
            self.graph.add_input(slot.name, view_port(memory, layout) or memory)
            offset = area.address - area.storage.data_ptr()
            self.leftovers.append(Leftover(weakref.ref(area.storage), offset, slot))
            slots.append(slot)
        return slots

    def add_outputs(self, taken: set[str]) -> list[Slot]:
        slots = []
        for source, (name, storage, whole) in enumerate(self.outputs.blocks, len(self.inputs)):
            layout = None if whole is None else Layout.of(whole)
            name = name if layout is not None else f"{name}.storage"
            slot = Slot(claim_name(name, taken), source, storage.nbytes())
            slot.parts = [
                part._replace(name=claim_name(part.name, taken))
                for part in self.outputs.list_parts(storage, whole)
            ]
            memory = self.recording.ledger.get_port_memory(self.numbers[storage.data_ptr()])
            self.graph.add_output(slot.name, view_port(memory, layout) or memory)
            self.leftovers.append(Leftover(weakref.ref(storage), 0, slot))
            slots.append(slot)
        return slots

    def describe_conditions(self) -> Conditions:
        fixed = [(index, self.inputs[index]) for index in sorted(self.fixed)]
        roots = [*self.entry.modules, *self.recording.paths.called.values()]
        tensors = self.tensors + [tensor for _, tensor in fixed]
        modules = list_modules(roots, tensors)
        return Conditions(
            state=State(modules, tensors, self.is_captured, self.modes, self.tracks_gradients),
            fixed=fixed,
            host_tensors=self.hosts.compared,
            captured=self.captured,
            gradients=self.gradients if self.gradients_key is not None else None,
            gradients_key=self.gradients_key,
        )

    def describe_effects(self) -> Effects:
        owners = [(module, "training") for module in self.entry.modules]
        owners += [(leaf, "requires_grad") for leaf, _, _ in self.backups]
        modes = [(owner, name, getattr(owner, name)) for owner, name in owners]
        return Effects(
            allocations=self.outputs.list_allocations(),
            kept=self.outputs.kept,
            recipes=self.recipes,
            tree=self.tree,
            results=self.results,
            gradients=self.new_gradients,
            written=self.stand_ins.list_written(),
            written_kept=self.written_kept,
            tracked=self.stand_ins.list_tracked(),
            entangled=self.entangled,
            modes=[mode for mode in modes if mode[2] != self.modes[id(mode[0])]],
            draws=list(self.recording.draws.values()),
        )

    def instantiate(self, optimize: bool, workspace: Cug.Workspace) -> Replay:
        self.leftovers: list[Leftover] = []
        taken: set[str] = set()
        inputs, outputs = self.add_inputs(taken), self.add_outputs(taken)
        explanation = self.recording.ledger.explain()
        self.recording.ledger.close()

        # The capture's temporaries go before the workspace comes.
        torch.cuda.empty_cache()
        flags = Cug.InstantiateFlags.OPTIMIZE if optimize else Cug.InstantiateFlags.ALLOW_REBUILD
        executable = self.graph.instantiate_with_workspace(flags, workspace)
        return Replay(
            self.call.key, self.graph, executable, inputs, outputs, self.describe_conditions(),
            self.describe_effects(), explanation,
        )


def capture(
    function: Callable[..., Any],
    call: Call,
    rehearsal: Rehearsal,
    *,
    workspace: Cug.Workspace,
    lease: Lease,
    optimize: bool,
    fixes_leaves: bool,
    will_launch: bool,
) -> tuple[Replay, list[Any], list[Leftover]]:
    """Returns the replay, the inputs for its first launch, and what that must then fill."""
    while True:
        work = Capture(function, call, rehearsal, fixes_leaves)
        torch.cuda.empty_cache()
        with contextlib.ExitStack() as undoing:
            undoing.callback(work.restore)
            work.record(workspace.get_device(), lease)
            work.relocate(workspace if optimize else None)
            missed = work.list_missed_leaves()
            if not missed:
                replay = work.instantiate(optimize, workspace)
                if will_launch:
                    undoing.pop_all()
                return replay, work.inputs, work.leftovers

        rehearsal.add_leaves(missed)
