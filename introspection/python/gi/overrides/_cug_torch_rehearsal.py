# SPDX-License-Identifier: LGPL-2.1-or-later
"""The first call with a key. It runs eagerly, and shows what a capture must be ready for."""

from __future__ import annotations

import weakref
from typing import Any, Callable, Mapping

import torch
from torch import Tensor, nn

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_torch_calls import Call
from gi.overrides._cug_torch_memories import RememberedCall
from gi.overrides._cug_torch_random import find_generator
from gi.overrides._cug_torch_results import forbid_backward
from gi.overrides._cug_torch_schemas import list_items
from gi.overrides._cug_torch_state import State, is_dense, is_trainable, list_modules, list_unique
from gi.overrides._cug_torch_trees import build, flatten


class Onlooker(private.Mode):
    def __init__(self) -> None:
        super().__init__()
        self.tensors: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.used: set[int] = set()  # the ids of all of them, dead or alive
        self.gradients: set[int] = set()  # the ids of their .grad
        self.ordinals: dict[int, None] = {}  # -1 is the host
        self.generators: dict[int, Any] = {}
        self.saw_backward = self.saw_grad_mode = False

    def note(self, value: Any) -> None:
        for item in list_items(value):
            if isinstance(item, Tensor):
                self.tensors[id(item)] = item
                self.used.add(id(item))
                self.ordinals[item.get_device()] = None
                if is_trainable(item) and item.grad is not None:
                    self.gradients.add(id(item.grad))

    def handle(
        self, operator: private.Operator, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        self.saw_backward |= private.get_backward_pass() >= 0
        self.saw_grad_mode |= torch.is_grad_enabled()
        result = operator.run(*args, **kwargs)
        for value in *args, *kwargs.values(), result:
            self.note(value)

        if operator.traits.draws:
            first = result[0] if isinstance(result, (tuple, list)) else result
            if isinstance(first, Tensor) and first.is_cuda:
                generator = find_generator(operator.traits, args, kwargs, first.get_device())
                if generator is not None:
                    self.generators[private.identify(generator)] = generator
        return result


class Rehearsal:
    """What one eager call has used. It keeps no argument, result or other passing tensor."""

    def __init__(self, call: Call, modes: Mapping[int, bool]) -> None:
        self.key, self.modes, self.call = call.key, modes, RememberedCall(call)
        self.last_use = 0
        self.refusal = ""  # why no call with this key can be replayed

    def run(self, function: Callable[..., Any], call: Call) -> Any:
        onlooker = Onlooker()

        # Each thread has its own cuBLAS and cuDNN, and the capture needs this one's.
        with torch.autograd.set_multithreading_enabled(False):
            with private.listing_called_modules() as called, onlooker:
                result = function(*call.args, **call.kwargs)

        results: list[Any] = []
        tree = flatten(result, Tensor, results)
        onlooker.note(call.tensors + results)
        self.seen = onlooker.tensors
        self.ordinals = list(onlooker.ordinals)

        owner = getattr(function, "__self__", None)
        roots = [owner] * isinstance(owner, nn.Module) + list(called.values())
        self.state = State(list_modules(roots, self.seen.values()), modes=self.modes)
        self.saw_grad_mode = onlooker.saw_grad_mode or onlooker.saw_backward
        self.uses_gradients = onlooker.saw_backward or bool(onlooker.gradients & onlooker.used)
        self.trainable = set(map(id, filter(is_trainable, self.list_tensors())))
        self.generators = list(onlooker.generators.values())
        self.passed = [
            weakref.ref(tensor.untyped_storage())
            for tensor in call.tensors + results
            if is_dense(tensor)
        ]

        given = set(map(id, call.tensors))
        cut = {
            id(tensor): forbid_backward(tensor)
            for tensor in results
            if not tensor.is_leaf and id(tensor) not in given
        }
        if not cut or self.is_on_host():
            return result
        return build(tree, (cut.get(id(tensor), tensor) for tensor in results))

    def is_on_host(self) -> bool:
        return self.ordinals == [-1] or not torch.cuda.is_initialized()

    def list_tensors(self) -> list[Any]:
        return list(filter(is_dense, list_unique([*self.state.tensors, *self.seen.values()])))

    def list_leaves(self) -> list[Any]:
        """The function may itself make them require grad."""
        return [
            tensor
            for tensor in self.list_tensors()
            if tensor.is_leaf and (tensor.requires_grad or id(tensor) in self.trainable)
        ]

    def add_leaves(self, leaves: list[Any]) -> None:
        """Takes those whose gradients have turned out to be used by compiled code."""
        self.seen.update((id(leaf), leaf) for leaf in leaves)
        self.uses_gradients = True
