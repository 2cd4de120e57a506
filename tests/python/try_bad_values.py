# SPDX-License-Identifier: LGPL-2.1-or-later
"""Gives each argument of each method that the override touches every kind of wrong value."""

import ctypes
import faulthandler
import inspect

import numpy as np
from support import INLINE, ONE_THREAD, Cug, GLib, device, get_kernel, memory, pinned

from gi.repository import GObject

# These take raw addresses on trust, or must have the result of their own call.
TRUSTING = {"new_for_context", "new_from_handle", "new_from_address", "read_finish"}
MODULES = {"gi.overrides.Cug", "gi.overrides._cug_mixins", "gi.overrides._cug_profile"}


class Hostile:
    def fail(self, *arguments, **keywords):
        raise RuntimeError

    __index__ = __float__ = __iter__ = __dlpack__ = __dlpack_device__ = __cuda_stream__ = fail


class NoCapsule:
    def __dlpack__(self, **keywords):
        return 5

    def __dlpack_device__(self):
        return 1, 0


def list_bad_values():
    closed, released = memory.allocate(4), memoryview(b"")
    closed.close()
    released.release()
    return [
        None, -1, 2**64, 10**400, 1.5, float("nan"), 1j, "text", "\udc80", b"", [None], [[]], {},
        object(), Hostile(), NoCapsule(), released, np.empty(2, object), np.datetime64(1, "s"),
        np.longdouble(1), np.zeros((0, 2)), ctypes.c_void_p(8), ctypes.c_char(b"a"), closed,
        Cug.Buffer(), Cug.StridedView(), Cug.Buffer, Cug.Kernel(),
        GObject.Value(), GObject.Object(), GLib.Variant("s", ""), Cug.LaunchConfig.new(0, 0),
    ]


def make_scene():
    """Returns an object of each class, and a good argument for each name of a parameter."""
    stream, graph, blas = Cug.Stream.new(device), Cug.Graph.new(device), Cug.Blas.new(device)
    buffer, other, kernel = pinned.allocate(16), memory.allocate(16), get_kernel("add")
    a, c = buffer.view("f4", (2, 2)), other.view("f4", (2, 2))
    builder = Cug.GraphBuilder.new(device)
    amount = graph.add_input("amount", 1)
    nodes = [
        graph.add_kernel([], kernel, ONE_THREAD, [buffer, amount, 0]),
        graph.add_memcpy([], other, buffer),
        graph.add_memset_view([], c, 0),
        graph.add_gemm([], blas, a, a, c),
        graph.add_host([], INLINE, int),
    ]
    good = dict(
        a=a, after=[], arguments=[buffer, 1, 0], array=a, b=a, blas=blas, block=1, block_size=1,
        buffer=buffer, bytes=bytes(16), c=c, config=ONE_THREAD, data_type="f4", destination=other,
        destinations=[other], device=device, event=stream.record(), func=int, grid=1, index=1,
        kernel=kernel, mode=INLINE, name="amount", node=nodes[0], originals=[other], other=stream,
        pattern=b"ab", replacements=[other], shape=1, size=4, source=buffer, sources=[buffer],
        stream=stream, strides=4, value=1, launches=1,
    )
    return good, [
        stream, buffer, a, memory, kernel, blas, graph.instantiate(), *nodes, graph, builder,
        ONE_THREAD, good["event"], amount,
    ]


def list_methods(subject):
    for base in type(subject).__mro__:
        if base.__module__ in MODULES:
            for name, member in vars(base).items():
                if not (name.startswith(("_", "do_")) or name in TRUSTING or not callable(member)):
                    yield name, getattr(subject, name)


def call(method, arguments):
    """Passes by position what no keyword can."""
    parameters = inspect.signature(method).parameters.values()
    names = [each.name for each in parameters if each.kind == each.POSITIONAL_ONLY]
    if "ports" in arguments:
        arguments["amount"] = arguments.pop("ports")
    method(*[arguments.pop(name, None) for name in names], **arguments)


def main():
    faulthandler.enable()
    count, bad_values = 0, list_bad_values()
    good, subjects = make_scene()
    for subject in subjects:
        for name, method in list_methods(subject):
            parameters = inspect.signature(method).parameters.values()
            usual = {
                parameter.name: good.get(parameter.name)
                for parameter in parameters
                if parameter.default is parameter.empty or parameter.name == "stream"
                if parameter.name not in ("user_data", "ports")
            }
            for parameter in parameters:
                print(type(subject).__name__, name, parameter.name, flush=True)
                for value in bad_values if parameter.name != "callback" else []:
                    if parameter.name == "arguments":
                        value = [value] * 3
                    try:
                        call(method, {**usual, parameter.name: value})
                    except Exception:
                        count += 1

    good["stream"].synchronize()
    print(count)


main()
