# SPDX-License-Identifier: LGPL-2.1-or-later
"""What from_torch() does about tensors on the host, whose operators no replay runs.

A host tensor that the function makes of constants is a constant, and the graph gets a copy. A small
one from outside is compared before each replay. All else is refused, but for copies that do not
wait, to and from pinned tensors that the function has captured.
"""

from __future__ import annotations

import ctypes
from typing import Any

import torch
from torch import Tensor

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_torch_pools import Lease
from gi.overrides._cug_torch_schemas import LIFT, Traits
from gi.overrides._cug_torch_sites import Site
from gi.overrides._cug_torch_spans import measure_span
from gi.repository import Cug

LARGEST_COMPARED = 4096  # bytes

COPIES = {"aten._to_copy", "aten.copy_"}
INDEXINGS = {"aten.index", "aten.index_put", "aten.index_put_", "aten._index_put_impl_"}


def is_address(number: int) -> bool:
    return 1 << 40 < number < 1 << 57


def read_bytes(tensor: Any) -> bytes | None:
    """Gives None for a tensor that is too large to compare at each call."""
    size = measure_span(tensor.shape, tensor.stride(), tensor.element_size())
    return ctypes.string_at(tensor.data_ptr(), size) if size <= LARGEST_COMPARED else None


def identify_storage(tensor: Any) -> int:
    return private.identify(tensor.untyped_storage())


def takes_uploads(traits: Traits, args: tuple[Any, ...]) -> bool:
    """Other operators read a host tensor as a number, as indexing with a mask does."""
    if traits.name in INDEXINGS:
        return not any(index is not None and index.dtype is torch.bool for index in args[1])
    return traits.name in COPIES


class HostTensors:
    def __init__(self, device: Cug.Device, arguments: list[Any]) -> None:
        self.device = device
        self.arguments = {identify_storage(tensor): tensor for tensor in arguments if tensor.is_cpu}
        self.constants: dict[int, Any] = {}  # by storage
        self.downloads: set[int] = set()  # storages that the graph writes
        self.compared: list[tuple[Any, bytes]] = []
        self.uploads: list[Any] = []

    @staticmethod
    def involves_device(addresses: list[int], kwargs: dict[str, Any]) -> bool:
        return bool(addresses) or getattr(kwargs.get("device"), "type", None) == "cuda"

    def is_constant(self, tensor: Any) -> bool:
        return identify_storage(tensor) in self.constants

    def is_download(self, tensor: Any) -> bool:
        return identify_storage(tensor) in self.downloads

    def note_read(self, tensor: Any, site: Site) -> None:
        if self.is_download(tensor):
            raise site.refuse("it reads on the host what the GPU has computed. Do that outside")
        if self.is_constant(tensor) or tensor.is_meta:
            return

        contents = read_bytes(tensor)
        if contents is None:
            raise site.refuse(
                f"it reads a host tensor of more than {LARGEST_COMPARED} bytes, which could change "
                "unseen. Move that to the GPU outside"
            )
        if identify_storage(tensor) not in self.arguments:
            self.compared.append((tensor, contents))

    def run(
        self,
        operator: private.Operator,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        hosts: list[tuple[Any, bool]],
        site: Site,
    ) -> Any:
        """Runs an operator that the GPU has no part in."""
        traits = operator.traits
        if traits.draws:
            raise site.refuse("it draws random numbers on the host. Draw them on the GPU")

        for tensor, is_written in hosts if traits.name != LIFT.replace("::", ".") else ():
            if is_written and traits.is_known and not self.is_constant(tensor):
                raise site.refuse(
                    "it changes a tensor on the host. Keep that on the GPU, as an optimizer "
                    "does with capturable=True"
                )
            self.note_read(tensor, site)

        result = operator.run(*args, **kwargs)
        for item in result if isinstance(result, (tuple, list)) else (result,):
            if isinstance(item, Tensor) and item.is_cpu:
                self.constants[identify_storage(item)] = item
        return result

    def note_result(self, tensor: Any) -> None:
        """Takes a host tensor that an operator of the GPU has returned."""
        if tensor.is_pinned():
            self.downloads.add(identify_storage(tensor))
        else:
            self.constants[identify_storage(tensor)] = tensor

    def is_copied_by_node(self, tensor: Any, traits: Traits, args: Any, kwargs: Any) -> bool:
        return (
            traits.name in COPIES
            and bool(traits.get_argument("non_blocking", args, kwargs))
            and identify_storage(tensor) not in self.arguments
            and not self.is_constant(tensor)
            and tensor.is_pinned()
        )

    def prepare(
        self,
        traits: Traits,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        hosts: list[tuple[Any, bool]],
        site: Site,
    ) -> tuple[tuple[Any, ...], list[int]]:
        """Returns the arguments for an operator of the GPU, and the addresses that they store."""
        sources = []
        for tensor, is_written in hosts:
            if self.is_copied_by_node(tensor, traits, args, kwargs):
                continue
            if is_written and traits.is_known:
                raise site.refuse(
                    "it writes a tensor on the host. Copy outside, or with non_blocking=True into "
                    "a pinned tensor that is no argument"
                )
            self.note_read(tensor, site)
            sources.append(tensor)

        tables = [tensor for tensor in sources if tensor.dtype in (torch.int64, torch.uint64)]
        words = [word for table in tables for word in table.flatten().tolist() if is_address(word)]
        if not takes_uploads(traits, args):
            return args, words

        uploads = {id(tensor): self.upload(tensor) for tensor in sources}
        return tuple(
            [uploads.get(id(item), item) for item in value]
            if isinstance(value, list) else uploads.get(id(value), value)
            for value in args
        ), words

    def upload(self, tensor: Any) -> Any:
        lease = Lease(self.device, aside=True)
        with torch.cuda.stream(lease.stream.theirs):
            self.uploads.append(tensor.detach().to(torch.device("cuda", self.device.get_id())))
        return self.uploads[-1]
