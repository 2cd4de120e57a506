# SPDX-License-Identifier: LGPL-2.1-or-later
"""What is remembered of an eager call, so that save() can capture it later. It keeps no tensor."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any, Iterator

import torch

from gi.overrides._cug_torch_calls import Call
from gi.overrides._cug_torch_hosts import read_bytes
from gi.overrides._cug_torch_results import Layout
from gi.overrides._cug_torch_trees import build, list_constants


class RememberedTensor:
    def __init__(self, tensor: Any) -> None:
        storage = tensor.untyped_storage()
        self.identity, self.layout = id(tensor), Layout.of(tensor)
        self.tensor, self.storage = weakref.ref(tensor), weakref.ref(storage)
        self.memory = storage.data_ptr(), storage.nbytes(), storage.device
        self.offset = tensor.storage_offset() * tensor.element_size()

        # Its contents are in the key.
        self.kept = tensor if tensor.is_cpu and read_bytes(tensor) is not None else None

    def revive(self, replacements: dict[Any, Any]) -> Any:
        """Gives the tensor, or zeros in its place if its memory has been freed."""
        tensor, storage = self.tensor(), self.storage()
        if tensor is not None and tensor.shape == self.layout.shape:
            return tensor

        if storage is None and self.memory not in replacements:
            _, size, device = self.memory
            zeros = torch.zeros(size, dtype=torch.uint8, device=device)
            replacements[self.memory] = zeros.untyped_storage()
        if self.identity not in replacements:
            storage = replacements[self.memory] if storage is None else storage
            replacements[self.identity] = self.layout.view_storage(storage, self.offset)
        return replacements[self.identity]


class RememberedCall:
    def __init__(self, call: Call) -> None:
        self.tree, self.modes = call.tree, call.modes
        self.tensors = list(map(RememberedTensor, call.tensors))

    def has_its_objects(self) -> bool:
        return all(constant.is_alive() for constant in list_constants(self.tree))

    @contextlib.contextmanager
    def reviving(self) -> Iterator[Call]:
        """Yields a call like the first, within that one's modes."""
        grad, inference, autocast = self.modes
        with torch.inference_mode(inference), torch.set_grad_enabled(grad):
            with torch.autocast("cuda", autocast or None, enabled=bool(autocast)):
                replacements: dict[Any, Any] = {}
                yield Call(*build(self.tree, (t.revive(replacements) for t in self.tensors)))
