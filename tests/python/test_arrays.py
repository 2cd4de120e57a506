# SPDX-License-Identifier: LGPL-2.1-or-later
"""Any array is taken wherever a buffer or a view is."""

import ctypes
import functools
import os
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from ranks import join_alone
from support import (
    ONE_THREAD, Cug, add, delay, device, fails, get_kernel, needs, pinned, read, upload
)

from gi.repository import GLib

CORE = "{http://www.gtk.org/introspection/core/1.0}"

# These act on the very buffer that a resource or an allocation node gave out.
NEED_THEIR_OWN_BUFFER = {
    "Graph.add_free buffer", "MemoryResource.deallocate buffer", "VirtualMemoryResource.grow buffer"
}

ONE, ONES, TWOS = np.float32(1), [1] * 4, [2] * 4


def host_array(values, dtype="f4"):
    shape = np.shape(values)
    return np.asarray(upload(values, dtype, pinned).view(dtype, shape))


def matrix(values):
    return upload(values).view("f4", (2, 2))


class Foreign:
    """Another library's array, which speaks only DLPack and notes the streams that it is given."""

    def __init__(self, view):
        self.view, self.streams = view, []

    def __dlpack__(self, *, stream=None, max_version=None):
        self.streams.append(stream)
        return self.view.__dlpack__(stream=-1, max_version=max_version)

    def __dlpack_device__(self):
        return self.view.__dlpack_device__()


@pytest.fixture
def scene(stream):
    """Each use below leaves four ones in out, or writes them to the array that it is given."""
    out, ones = upload([0] * 4), upload(ONES)
    return SimpleNamespace(
        stream=stream, graph=Cug.Graph.new(device), blas=Cug.Blas.new(device), executable=None,
        out=out, ones=ones, spare=upload(TWOS), unit=matrix([1, 0, 0, 1]),
        out_view=out.view("f4", (2, 2)), ones_view=ones.view("f4", (2, 2)), spare_view=matrix(TWOS),
    )


def add_copy(s, destination, source):
    return s.graph.add_kernel(
        None, get_kernel("copy"), Cug.LaunchConfig.new(1, 4), [destination, source, 4]
    )


def instantiate(s):
    s.executable = s.graph.instantiate()
    return s.executable


def rebind_executable(s, original, replacement):
    add_copy(s, s.out, original)
    instantiate(s).rebind([original], [replacement])


def rebind_original(s, array, get_rebinder):
    s.spare.fill(ONE, s.stream)
    Cug.StridedView.from_array(array, s.stream).fill(2, s.stream)
    get_rebinder(add_copy(s, s.out, array)).rebind([array], [s.spare])


def set_port_buffer(s, array):
    add_copy(s, s.out, s.spare_view)
    s.graph.add_input("x", s.spare_view).set_buffer(array)


def gemm_node(s):
    return s.graph.add_gemm(None, s.blas, s.ones_view, s.unit, s.out_view)


READS = {
    "Blas.gemm a": lambda s, x: s.blas.gemm(x, s.unit, s.out_view, stream=s.stream),
    "Blas.gemm b": lambda s, x: s.blas.gemm(s.unit, x, s.out_view, stream=s.stream),
    "Buffer.copy_batch sources": lambda s, x: Cug.Buffer.copy_batch([s.out], [x], s.stream),
    "Buffer.copy_from source": lambda s, x: s.out.copy_from(x, s.stream),
    "GemmNode.update a": lambda s, x: s.graph.add_gemm(
        None, s.blas, s.spare_view, s.unit, s.out_view).update(a=x),
    "GemmNode.update b": lambda s, x: gemm_node(s).update(a=s.unit, b=x),
    "Graph.add_gemm a": lambda s, x: s.graph.add_gemm(None, s.blas, x, s.unit, s.out_view),
    "Graph.add_gemm b": lambda s, x: s.graph.add_gemm(None, s.blas, s.unit, x, s.out_view),
    "Graph.add_memcpy source": lambda s, x: s.graph.add_memcpy(None, s.out, x),
    "Graph.add_memcpy_views source": lambda s, x: s.graph.add_memcpy_views(None, s.out_view, x),
    "GraphExec.rebind originals": lambda s, x: rebind_original(s, x, lambda node: instantiate(s)),
    "GraphExec.rebind replacements": lambda s, x: rebind_executable(s, s.spare, x),
    "MemcpyNode.update source": lambda s, x: s.graph.add_memcpy(
        None, s.out, s.spare).update(source=x),
    "MemcpyNode.update_views source": lambda s, x: s.graph.add_memcpy_views(
        None, s.out_view, s.spare_view).update_views(source=x),
    "Node.declare_access reads": lambda s, x: add_copy(s, s.out, x).declare_access([x], [s.out]),
    "Node.rebind originals": lambda s, x: rebind_original(s, x, lambda node: node),
    "Node.rebind replacements": lambda s, x: add_copy(s, s.out, s.spare).rebind([s.spare], [x]),
    "Port.set_buffer buffer": set_port_buffer,
    "StridedView.new buffer": lambda s, x: Cug.StridedView.new(
        x, "f4", (2, 2)).copy_to(s.out_view, s.stream),
    "StridedView.new_strided buffer": lambda s, x: Cug.StridedView.new_strided(
        x, "f4", (2, 2), (4, 8)).copy_to(s.out_view, s.stream),
}

WRITES = {
    "Blas.gemm c": lambda s, x: s.blas.gemm(s.ones_view, s.unit, x, stream=s.stream),
    "Buffer.copy_batch destinations": lambda s, x: Cug.Buffer.copy_batch([x], [s.ones], s.stream),
    "Buffer.copy_to destination": lambda s, x: s.ones.copy_to(x, s.stream),
    "GemmNode.update c": lambda s, x: gemm_node(s).update(c=x),
    "Graph.add_gemm c": lambda s, x: s.graph.add_gemm(None, s.blas, s.ones_view, s.unit, x),
    "Graph.add_memcpy destination": lambda s, x: s.graph.add_memcpy(None, x, s.ones),
    "Graph.add_memcpy_views destination": lambda s, x: s.graph.add_memcpy_views(
        None, x, s.ones_view),
    "Graph.add_memset destination": lambda s, x: s.graph.add_memset(None, x, ONE),
    "Graph.add_memset_pattern destination": lambda s, x: s.graph.add_memset_pattern(
        None, x, ONE.tobytes()),
    "Graph.add_memset_view destination": lambda s, x: s.graph.add_memset_view(None, x, 1),
    "MemcpyNode.update destination": lambda s, x: s.graph.add_memcpy(
        None, s.spare, s.ones).update(destination=x),
    "MemcpyNode.update_views destination": lambda s, x: s.graph.add_memcpy_views(
        None, s.spare_view, s.ones_view).update_views(destination=x),
    "MemsetNode.set_destination destination": lambda s, x: s.graph.add_memset(
        None, s.spare, ONE).set_destination(x),
    "MemsetNode.set_destination_view destination": lambda s, x: s.graph.add_memset_view(
        None, s.spare_view, 1).set_destination_view(x),
    "Node.declare_access writes": lambda s, x: add_copy(s, x, s.ones).declare_access([s.ones], [x]),
    "StridedView.copy_to destination": lambda s, x: s.ones_view.copy_to(x, s.stream),
}

# With one rank, each collective copies its source to its destination.
get_group = functools.cache(join_alone)
SUM = Cug.Reduction.SUM
COLLECTIVES = {
    "all_gather": lambda a, b, stream: get_group().all_gather(a, b, stream),
    "all_reduce": lambda a, b, stream: get_group().all_reduce(a, b, SUM, stream),
    "broadcast": lambda a, b, stream: get_group().broadcast(a, b, 0, stream),
    "exchange": lambda a, b, stream: get_group().exchange(a, 0, b, 0, stream),
    "reduce": lambda a, b, stream: get_group().reduce(a, b, SUM, 0, stream),
    "reduce_scatter": lambda a, b, stream: get_group().reduce_scatter(a, b, SUM, stream),
}
READS |= {
    f"Communicator.{name} source": lambda s, x, call=call: call(x, s.out_view, s.stream)
    for name, call in COLLECTIVES.items()
}
WRITES |= {
    f"Communicator.{name} destination": lambda s, x, call=call: call(s.ones_view, x, s.stream)
    for name, call in COLLECTIVES.items()
}

USES = READS | WRITES
TAKE_A_STREAM = [
    name for name in USES
    if name.startswith(("Blas.", "Buffer.", "Communicator.", "StridedView.copy"))
]


@functools.cache
def list_memory_parameters():
    """Gives the type of each parameter of the library that is a buffer or a view, or a list."""
    folders = os.environ.get("GI_TYPELIB_PATH", "").split(os.pathsep)
    folders += [Path(folder, "..", "..", "share", "gir-1.0") for folder in folders]
    folders += [Path(folder, "gir-1.0") for folder in GLib.get_system_data_dirs()]
    paths = [path for folder in folders if (path := Path(folder, "Cug-1.0.gir")).exists()]
    if not paths:
        pytest.skip("The GIR is not installed")

    namespace = ElementTree.parse(paths[0]).find(f"{CORE}namespace")
    return {
        f"{owner.get('name')}.{function.get('name')} {parameter.get('name')}": kind.get("name")
        for owner in [namespace, *namespace]
        for function in owner
        if function.get("introspectable") != "0" and function.tag != f"{CORE}virtual-method"
        for parameter in function.iterfind(f"{CORE}parameters/{CORE}parameter")
        for kind in parameter.iter(f"{CORE}type")
        if kind.get("name") in ("Buffer", "StridedView") and parameter.get("direction") != "out"
    }


def use(name, scene, array):
    USES[name](scene, array)
    (scene.executable or scene.graph.instantiate()).launch(scene.stream)


def test_every_parameter_that_takes_memory_is_tried_here():
    tried = {*USES, "Condition.new_from_buffer buffer"}
    assert set(list_memory_parameters()) == tried | NEED_THEIR_OWN_BUFFER


@needs("CONDITIONALS")
@pytest.mark.parametrize("flag", [0, 1])
def test_an_array_is_a_condition(flag, scene, stream):
    body, array = Cug.Graph.new(device), Foreign(upload([flag], "u4").view("u4"))
    body.add_memcpy(None, scene.out, scene.ones)
    scene.graph.add_if(None, Cug.Condition.new_from_buffer(array), body)
    scene.graph.instantiate().launch(stream)
    assert read(scene.out, stream) == [flag] * 4


@pytest.mark.parametrize("present", [Foreign, lambda view: view], ids=["array", "view"])
@pytest.mark.parametrize("name", USES)
def test_an_array_is_taken(name, present, scene, stream):
    view = matrix(ONES if name in READS else TWOS)
    use(name, scene, present(view))
    assert read(scene.out if name in READS else view.get_buffer(), stream) == ONES


@pytest.mark.parametrize("name", USES)
def test_an_array_with_gaps_is_followed_or_refused(name, scene, stream):
    first = 1 if name in READS else 2
    buffer = upload([first, first, 7, first, first, 7])
    array = Foreign(Cug.StridedView.new_strided(buffer, "f4", (2, 2), (12, 4)))
    if list_memory_parameters()[name] == "Buffer" or name.startswith("Communicator."):
        with fails("INVALID_ARGUMENT", "not contiguous|laid out differently|strides"):
            use(name, scene, array)
        return

    use(name, scene, array)
    assert read(buffer, stream) == [1, 1, 7, 1, 1, 7]
    assert name in WRITES or read(scene.out, stream) == ONES


@pytest.mark.parametrize("name", [
    "Buffer.copy_from source", "GraphExec.rebind replacements", "Node.rebind replacements",
    "Port.set_buffer buffer",
])
def test_a_transposed_array_is_not_taken_for_its_bytes(name, scene):
    array = Foreign(Cug.StridedView.new_strided(scene.ones, "f4", (2, 2), (4, 8)))
    with fails("INVALID_ARGUMENT", "not contiguous|laid out differently|strides"):
        use(name, scene, array)


@pytest.mark.parametrize("name", TAKE_A_STREAM)
def test_the_stream_of_a_call_follows_the_arrays_library(name, scene, stream):
    array = Foreign(matrix(ONES))
    use(name, scene, array)
    assert array.streams == [stream.get_handle()]


def test_a_copy_waits_for_the_stream_of_an_interface_array(stream):
    values, out, producer = upload([0] * 4), upload([0] * 4), Cug.Stream.new(device)
    add(values, 0, producer)
    delay(producer)
    add(values, 1, producer)
    array = SimpleNamespace(__cuda_array_interface__={
        "shape": (4,), "typestr": "<f4", "data": (values.get_address(), False),
        "stream": producer.get_handle(),
    })
    out.copy_from(array, stream)
    assert read(out, stream) == ONES


class Immutable(Foreign):
    __module__ = "jaxlib._jax"


@pytest.mark.parametrize("name", [name for name in READS if not name.endswith("originals")])
def test_a_jax_array_can_be_read(name, scene, stream):
    use(name, scene, Immutable(matrix(ONES)))
    assert read(scene.out, stream) == ONES


@pytest.mark.parametrize("name", WRITES)
def test_a_jax_array_cannot_be_written(name, scene, stream):
    view = matrix(TWOS)
    with fails("INVALID_ARGUMENT", "read-only"):
        use(name, scene, Immutable(view))
    assert read(view.get_buffer(), stream) == TWOS


class Retyped(Foreign):
    """Gives its elements another of DLPack's types, of the same size."""

    TYPE_OFFSET = 20

    def __init__(self, view, code, bits, lanes):
        super().__init__(view)
        self.type = bytes([code, bits, lanes, 0])

    def __dlpack__(self, **unused):
        capsule = self.view.__dlpack__(stream=-1)
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.memmove(tensor + self.TYPE_OFFSET, self.type, len(self.type))
        return capsule


@pytest.mark.parametrize("like, dlpack_type", [
    ("u1", (14, 8, 1)), ("u1", (17, 4, 2)), ("u4", (5, 32, 1)), ("u8", (2, 32, 2)),
], ids=["e8m0", "float4x2", "complex32", "float2"])
def test_a_type_that_no_view_has_is_bytes(like, dlpack_type, stream):
    values, out = upload(range(16), "u1"), upload([0] * 16, "u1")
    array = Retyped(values.view(like), *dlpack_type)
    out.copy_from(array, stream)
    assert read(out, stream, "u1") == list(range(16))

    size = np.dtype(like).itemsize
    every_other = Cug.StridedView.new_strided(upload([0] * 8), like, 16 // size, 2 * size)
    with fails("INVALID_ARGUMENT", "not contiguous"):
        out.copy_from(Retyped(every_other, *dlpack_type), stream)

    # A number has no meaning in such a type.
    with fails("NOT_SUPPORTED", "DLPack's type"):
        Cug.Graph.new(device).add_memset_view(None, array, 1)


@pytest.mark.parametrize("dtype", ["M8[s]", "S8", "i4,f4", "g"])
def test_a_rare_type_of_numpy_is_bytes(dtype, stream):
    out = upload([0] * 16, "u1")
    out.copy_from(host_array(range(16), "u1").view(dtype), stream)
    assert read(out, stream, "u1") == list(range(16))


def test_a_kernel_takes_a_jax_array_for_a_pointer_to_const(stream):
    array, out = Immutable(upload([3]).view("f4")), upload([0])
    get_kernel("copy").launch(stream, ONE_THREAD, [out, array, 1])
    assert read(out, stream) == [3]
    with fails("INVALID_ARGUMENT", "read-only"):
        add(array, 1, stream, 1)
