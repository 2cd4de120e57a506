# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python values as kernel arguments, on a launch, a node and an update."""

import ctypes
import enum

import numpy as np
import pytest
from support import (
    ONE_THREAD, Cug, GLib, compile_once, device, fails, get_kernel, memory, pinned, read, upload
)

from gi.repository import GObject

TYPES = {
    "b1": "bool", "i1": "signed char", "u1": "unsigned char", "i2": "short",
    "u2": "unsigned short", "i4": "int", "u4": "unsigned", "i8": "long long", "u8": "size_t",
    "f4": "float", "f8": "double",
}
PAIR = np.dtype([("a", "i4"), ("b", "f4")])
SOURCE = "struct Pair { int a; float b; };\n" + "".join(
    f'extern "C" __global__ void store_{name} ({c_type} *out, {c_type} value) {{ *out = value; }}\n'
    for name, c_type in {**TYPES, "pair": "Pair"}.items()
) + f"""
extern "C" __global__ void is_null (int *out, const float *pointer) {{ *out = pointer == 0; }}
extern "C" __global__ void sum (int *out, {", ".join(f"int a{i}" for i in range(20))})
{{ *out = {" + ".join(f"a{i}" for i in range(20))}; }}
extern "C" __global__ void nothing () {{}}
"""


class Level(enum.IntEnum):
    HIGH = 3


class Pair(ctypes.Structure):
    _fields_ = [("a", ctypes.c_int), ("b", ctypes.c_float)]


def on_launch(kernel, out, value, stream):
    kernel.launch(stream, ONE_THREAD, [out, value])


def on_node(kernel, out, value, stream):
    graph = Cug.Graph.new(device)
    graph.add_kernel(None, kernel, ONE_THREAD, (out, value))
    graph.instantiate().launch(stream)


def on_update(kernel, out, value, stream):
    graph = Cug.Graph.new(device)
    node = graph.add_kernel([], kernel, ONE_THREAD, [out, 0])
    run = graph.instantiate()
    run.get_node(node).set_argument(1, value)
    run.launch(stream)


def store(dtype, value, stream, route=on_launch):
    out = memory.allocate(np.dtype(dtype).itemsize)
    route(get_kernel(f"store_{dtype}", SOURCE), out, value, stream)
    return read(out, stream, dtype)[0]


routes = pytest.mark.parametrize("route", [on_launch, on_node, on_update])


@routes
def test_the_kernel_sees_the_number(stream, route):
    for dtype, value, expected in [
        ("f4", 2.5, 2.5), ("f4", 2, 2), ("f4", 2**70, 2**70), ("f8", 0.1, 0.1),
        ("i4", 3.0, 3), ("i4", -(2**31), -(2**31)), ("u4", 2**32 - 1, 2**32 - 1),
        ("u8", 2**40, 2**40), ("u8", 2**64 - 1, 2**64 - 1), ("i8", -(2**63), -(2**63)),
        ("b1", True, True), ("i4", True, 1), ("i4", Level.HIGH, 3), ("f4", np.float16(1.5), 1.5),
        ("f4", np.float64(0.5), 0.5), ("i2", np.int64(-7), -7), ("f8", np.array(4.0), 4),
        ("i4", ctypes.c_short(-2), -2), ("i8", GLib.Variant("n", -5), -5),
        ("f8", GObject.Value(GObject.TYPE_FLOAT, 1.5), 1.5),
    ]:
        assert store(dtype, value, stream, route) == expected, (dtype, value)


@routes
def test_a_wrong_value_is_an_error_that_names_the_parameter(stream, route):
    for dtype, value in [
        ("i4", 3.5), ("i4", 2**31), ("u4", -1), ("u8", 2**64), ("i8", -(2**63) - 1), ("f4", 1e300),
        ("i4", float("nan")), ("i4", "3"), ("i4", None), ("i4", [3]), ("i4", object()), ("f8", 1j),
        ("i4", b"1234"), ("f8", np.complex64(1)), ("i4", np.str_("a")), ("i4", device),
    ]:
        with fails("INVALID_ARGUMENT", f"Parameter 1 .*store_{dtype}"):
            store(dtype, value, stream, route)


def test_a_wrong_count_is_refused(stream):
    for arguments in [], [memory.allocate(4), 1, 2], [0] * 1000:
        with fails("INVALID_ARGUMENT", "store_i4"):
            get_kernel("store_i4", SOURCE).launch(stream, ONE_THREAD, arguments)


def test_none_is_a_null_pointer(stream):
    out = memory.allocate(4)
    for pointer, expected in (None, 1), (out, 0):
        on_launch(get_kernel("is_null", SOURCE), out, pointer, stream)
        assert read(out, stream, "i4") == [expected]


def test_a_pointer_refuses_a_number_and_a_view_of_another_type(stream):
    out = memory.allocate(8)
    for pointer in 0, out.get_address(), out.view("f8"):
        with fails("INVALID_ARGUMENT", "Parameter 1"):
            on_launch(get_kernel("is_null", SOURCE), out, pointer, stream)


@pytest.mark.parametrize("value", [
    np.array((3, 1.5), PAIR)[()], np.array((3, 1.5), PAIR).tobytes(), Pair(3, 1.5)
], ids=["numpy", "bytes", "ctypes"])
def test_a_struct_is_any_object_with_its_bytes(stream, value):
    out = memory.allocate(8)
    on_launch(get_kernel("store_pair", SOURCE), out, value, stream)
    assert read(out, stream, PAIR) == [(3, 1.5)]


def test_many_arguments_and_none(stream):
    out = memory.allocate(4)
    get_kernel("sum", SOURCE).launch(stream, ONE_THREAD, [out, *np.arange(20, dtype="i4")])
    get_kernel("nothing", SOURCE).launch(stream=stream, config=ONE_THREAD)
    assert read(out, stream, "i4") == [190]


def test_an_undeclared_kernel_takes_only_numbers_with_a_type(stream):
    program = Cug.Program.new_from_binary(device, compile_once(SOURCE).get_binary())
    out = upload([0], "i8")
    assert not program.get_kernel("store_f8").has_signature()

    for dtype in list(TYPES)[1:]:
        kernel = program.get_kernel(f"store_{dtype}")
        on_launch(kernel, out, np.dtype(dtype).type(7), stream)
        assert read(out, stream, dtype)[0] == 7
        for guess in 7, 7.0, 2**40, 2**63:
            with fails("INVALID_ARGUMENT", "declare"):
                on_launch(kernel, out, guess, stream)

    kernel.declare("double *, double")
    on_launch(kernel, out, 2**40, stream)
    assert read(out, stream, "f8") == [2**40]


def test_a_launch_config_takes_tuples_and_keywords():
    config = Cug.LaunchConfig.new((2, 3), 32, shared_memory=64)
    assert repr(config) == "<Cug.LaunchConfig grid=(2, 3, 1) block=(32, 1, 1)>"
    assert config.shared_memory == 64
    with pytest.raises(ValueError, match="one to three"):
        Cug.LaunchConfig.new((1, 1, 1, 1), 1)


def test_a_compile_error_has_the_compilers_message():
    with fails("COMPILE", "undeclared_name"):
        Cug.Program.new(device, "__global__ void f (int *x) { *x = undeclared_name; }")


@pytest.mark.filterwarnings("error")
def test_calling_the_class_makes_a_config():
    config = Cug.LaunchConfig((4, 2), 256, shared_memory=64)
    assert (config.grid_x, config.grid_y, config.block_x, config.shared_memory) == (4, 2, 256, 64)


def test_options_take_numbers_and_paths(stream, tmp_path):
    (tmp_path / "sum.h").write_text("#if ON && defined BARE\n#define SUM (N + HALF)\n#endif\n")
    options = Cug.ProgramOptions.new()
    options.add_include_path(tmp_path)
    for define in ("N", np.int32(4)), ("HALF", 0.5), ("ON", True), ("BARE",):
        options.add_define(*define)

    source, out = "#include <sum.h>\n__global__ void run (float *x) { *x = SUM; }", upload([0])
    Cug.Program.new(device, source, options).get_kernel("run").launch(stream, ONE_THREAD, [out])
    assert read(out, stream) == [4.5]


@pytest.mark.parametrize("route", [on_launch, on_node, on_update])
@pytest.mark.parametrize("dtype, value, nearest", [
    ("f4", 2**60 + 2**36 + 1, 2**60 + 2**37),
    ("f4", -(2**60 + 3 * 2**36 - 1), -(2**60 + 2**37)),
    ("f4", np.uint64(2**63 + 2**39 + 1), 2**63 + 2**40),
    ("f4", 2**60 + 2**36, 2**60),
    ("f4", 2**100 + 2**76 + 1, 2**100 + 2**77),
    ("f4", -(2**100 + 3 * 2**76 - 1), -(2**100 + 2**77)),
    ("f4", 2**128 - 2**103 - 1, 2**128 - 2**104),
    ("f8", -2**63 - 1, -2**63),
    ("f8", 2**64 + 1, 2**64),
    ("f8", 2**60 + 1, 2**60),
])
def test_an_integer_is_rounded_once_to_the_nearest_float(dtype, value, nearest, route, stream):
    out = memory.allocate(np.dtype(dtype).itemsize)
    route(get_kernel(f"store_{dtype}", SOURCE), out, value, stream)
    assert read(out, stream, dtype) == [nearest]


@pytest.mark.parametrize("shift", [60, 100])
def test_a_fill_rounds_an_integer_once(shift, stream):
    out = memory.allocate(8)
    out.view("bfloat16").fill(2**shift + 2**(shift - 8) + 1, stream)
    assert read(out, stream, "u2") == [(127 + shift) << 7 | 1] * 4
    out.view("f8").fill(2**shift + 1, stream)
    assert read(out, stream, "f8") == [2**shift]
    with fails("INVALID_ARGUMENT", "infinity"):
        out.view("c8").fill(1e300j, stream)


BY_VALUE = """
struct Pair { int a; float b; };
__global__ void by_value (float *out, Pair pair, float2 vector)
{ *out = pair.a + pair.b + vector.x * vector.y; }
__global__ void by_pointer (float *out, const Pair *pairs) { *out = pairs[1].a + pairs[1].b; }
"""


@pytest.mark.parametrize("shape", [(), (1,)])
def test_an_array_on_the_host_is_a_struct_or_a_vector(shape, stream):
    kernel, out, pair = get_kernel("by_value", BY_VALUE), memory.allocate(4), np.zeros(shape, PAIR)
    pair["a"], pair["b"] = 3, 0.5
    kernel.launch(stream, ONE_THREAD, [out, pair, np.array([2, 5], "f4")])
    assert read(out, stream) == [13.5]

    with fails("INVALID_ARGUMENT", "Parameter 1.*8 bytes.*16"):
        kernel.launch(stream, ONE_THREAD, [out, np.zeros(2, PAIR), bytes(8)])
    with fails("INVALID_ARGUMENT", "Parameter 2.*float32, not int32"):
        kernel.launch(stream, ONE_THREAD, [out, pair, np.array([2, 5], "i4")])


def test_arrays_of_structs_and_of_no_dimensions_are_pointers(stream):
    pairs = np.frombuffer(pinned.allocate(16).map(), PAIR)
    out = np.asarray(pinned.allocate(4).view("f4", ()))
    pairs[1] = 3, 0.5
    get_kernel("by_pointer", BY_VALUE).launch(stream, ONE_THREAD, [out, pairs])
    stream.synchronize()
    assert out == 3.5
