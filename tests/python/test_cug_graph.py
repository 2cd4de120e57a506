# SPDX-License-Identifier: LGPL-2.1-or-later
"""The cug-graph program, on files that this process saves and arrays that NumPy writes."""

import contextlib
import io
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import ONE_THREAD, Cug, device, get_kernel, memory, upload

from gi.repository import Gio, GLib

INSTALLED_BIN = Path(__file__, "../../../../../../../bin").resolve()
PROGRAM = os.environ.get("CUG_GRAPH_PROGRAM") or shutil.which(
    "cug-graph", path=f"{INSTALLED_BIN}{os.pathsep}{os.environ['PATH']}"
)
ENVIRONMENT = {**os.environ, "LC_ALL": "C.UTF-8"}

SOURCE = """
__global__ void scale (float gain, const float *x, float *y)
{
  y[threadIdx.x] = gain * x[threadIdx.x];
}
__global__ void count (int *launches) { ++*launches; }
__global__ void store (long long a, unsigned long long b, long long *to) { to[0] = a; to[1] = b; }
"""

TYPES = [
    "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
]
HOSTILE_NAME = 'a=\x1b]0;title\x07\x9b31m\u202e"\\\né😀'
X = np.arange(6, dtype="f4").reshape(2, 3)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def call(*arguments: str, status: int = 0, **variables: str) -> str:
    """Returns the output or, after a failure, the message. The other of the two must be empty."""
    result = subprocess.run([PROGRAM, *arguments], capture_output=True, env=ENVIRONMENT | variables)
    assert result.returncode == status, result.stderr
    assert (result.stdout if status == 2 else result.stderr) == b""
    return (result.stdout + result.stderr).decode()


def run(*arguments: str, **options: Any) -> str:
    return call("run", "a.cug", *arguments, **options)


def save(**graphs: Cug.Graph) -> None:
    archive = Cug.Archive.new(device)
    for name, graph in graphs.items():
        archive.add_graph(name, graph)
    device.synchronize()
    archive.save(Gio.File.new_for_path("a.cug"), Cug.Stream.new(device), None)


def make_scale(gain: float = 2.0) -> Cug.Graph:
    graph, x, y = Cug.Graph.new(device), upload(X), upload(0 * X)
    graph.add_input("x", x.view("float32", X.shape))
    graph.add_output("y", y.view("float32", X.shape))
    arguments = [graph.add_input("gain", gain), x, y]
    graph.add_kernel([], get_kernel("scale", SOURCE), Cug.LaunchConfig.new(1, X.size), arguments)
    return graph


def save_copy(size: int, x: Sequence[Any] = (), y: Sequence[Any] = ()) -> None:
    """Saves a copy of bytes. A port is untyped, or has a type, a shape, strides and an offset."""
    def view(buffer: Cug.Buffer, dtype: str, shape: Sequence[int], *layout: Any) -> Cug.StridedView:
        data_type = getattr(Cug.DataType, dtype.upper())
        if layout:
            return Cug.StridedView.new_strided(buffer, data_type, shape, *layout)
        return Cug.StridedView.new(buffer, data_type, shape)

    source, target = (upload(np.full(size, 0xEE), "u1") for _ in range(2))
    with Cug.GraphBuilder.new(device) as builder:
        builder.add_input("x", view(source, *x) if x else source)
        builder.add_output("y", view(target, *y) if y else target)
        source.copy_to(target, builder)
    save(main=builder.get_graph())


def pass_through(array: np.ndarray, version: tuple[int, int] | None = None) -> np.ndarray:
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    assert run("--input", "x=x.npy", "--output", "y=y.npy") == ""
    return np.load("y.npy")


def assert_same(actual: np.ndarray, expected: np.ndarray) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def test_help_and_version() -> None:
    assert call("--version").startswith(f"cug-graph {Cug.MAJOR_VERSION}.{Cug.MINOR_VERSION}.")
    options = {"info": "--json", "run": "--expect", "profile": "--trace", "dot": "--plain"}
    for command, option in options.items():
        assert f"\n  {command} " in call("--help")
        text = call(command, "--help")
        assert f"cug-graph {command} " in text and option in text and "--graph" in text


@pytest.mark.parametrize("arguments, reason", [
    ([], "No command"),
    (["a.cug"], "“a.cug” is none"),
    (["run"], "No file"),
    (["info", "a.cug", "b.cug"], "“b.cug” is a second"),
    (["dot", "a.cug", "--json"], "--json"),
    (["run", "a.cug", "--repeat", "0"], "not “0”"),
    (["run", "a.cug", "--repeat", "1e3"], "not “1e3”"),
    (["run", "a.cug", "--input", "x.npy"], "write PORT=x.npy"),
    (["profile", "a.cug", "--repeat", "0"], "from 1 to 1000000, not “0”"),
    (["profile", "a.cug", "--repeat", "1000001"], "from 1 to 1000000, not “1000001”"),
    (["profile", "a.cug", "--dot="], "--dot names no file"),
])
def test_wrong_usage_points_to_help(arguments: list[str], reason: str) -> None:
    message = call(*arguments, status=2)
    assert reason in message and "--help" in message


def test_info_needs_no_device_and_no_compiler() -> None:
    save(main=make_scale())
    text = call("info", "a.cug", CUG_DEVICE="abacus", CUG_CXX="no-such-c++")
    for line in [
        r"Graph main", r" +Nodes +1 kernel", r" +Input +x: float32 \[2, 3\]",
        r" +Output +y: float32 \[2, 3\]", r" +Input +gain: number = 2", r" +With source .*scale.*",
    ]:
        assert re.search(f"^{line}$", text, re.MULTILINE), text


def test_info_as_json() -> None:
    save(main=make_scale(0.1), other=make_scale(float("-inf")))
    facts = json.loads(call("info", "--json", "a.cug"))
    assert (facts["version"], facts["size"]) == (1, os.path.getsize("a.cug"))
    assert facts["device"] == device.get_name()
    assert facts["programs"][0]["has-source"] is True

    x, _, gain = facts["graphs"][0]["ports"]
    assert gain == {"name": "gain", "direction": "input", "number": 0.1}
    assert (x["type"], x["shape"], x["strides"], x["size"]) == ("float32", [2, 3], [12, 4], 24)

    [other] = json.loads(call("info", "--json", "--graph", "other", "a.cug"))["graphs"]
    assert (other["name"], other["ports"][2]["number"]) == ("other", "-inf")


def test_names_stay_text() -> None:
    graph, buffer = Cug.Graph.new(device), upload([7], "i4")
    graph.add_output(HOSTILE_NAME, buffer.view("int32", [1]))
    graph.add_kernel([], get_kernel("count", SOURCE), ONE_THREAD, [buffer]).set_label(HOSTILE_NAME)
    save(**{HOSTILE_NAME: graph})

    text = call("info", "--json", "a.cug")
    [described] = json.loads(text)["graphs"]
    assert text.isascii() and described["name"] == described["ports"][0]["name"] == HOSTILE_NAME

    assert run(LC_ALL="C") == run()
    assert run() == r'a=\x1b]0;title\x07\u009b31m\u202e"\\x0aé😀: int32 [1] = 8' + "\n"
    for text in [
        call("info", "a.cug"), call("dot", "a.cug"), run("-g", "none", status=2),
        run("-i", f"{HOSTILE_NAME}=1", status=2),
    ]:
        assert "title" in text and re.sub("[\n\xa0]", " ", text).isprintable()

    run("--graph", HOSTILE_NAME, "--output", f"{HOSTILE_NAME}=y=1.npy", LC_ALL="C")
    assert np.load("y=1.npy").tolist() == [8]


@pytest.mark.parametrize("command", ["info", "run", "dot"])
def test_bad_files_are_errors(command: str) -> None:
    save(main=make_scale())
    assert "no graph “fast”: choose from “main”" in call(command, "a.cug", "-g", "fast", status=2)
    assert "missing.cug" in call(command, "missing.cug", status=2)
    os.truncate("a.cug", os.path.getsize("a.cug") // 2)
    assert "cut short" in call(command, "a.cug", status=2)


@pytest.mark.parametrize("command", ["info", "run"])
def test_pipe_is_refused_with_advice_for_the_shell(command: str) -> None:
    os.mkfifo("a.cug")
    assert call(command, "a.cug", status=2).endswith(
        "a.cug: It is a device or a pipe: copy its contents to a regular file first\n"
    )


def test_graph_and_device_are_chosen() -> None:
    save(triple=make_scale(3.0), main=make_scale())
    assert run() == run("--plain") == "y: float32 [2, 3] = 0, 2, 4, 6, 8, 10\n"
    assert run("--graph", "triple") == "y: float32 [2, 3] = 0, 3, 6, 9, 12, 15\n"
    assert run("--device", os.environ["CUG_DEVICE"], CUG_DEVICE="abacus") == run()
    assert "abacus" in run("--device", "abacus", status=2)

    save(small=make_scale(), large=make_scale())
    assert "no graph “main”" in run(status=2)


def test_dot_draws_the_edges_that_apply() -> None:
    with Cug.GraphBuilder.new(device) as builder:
        for counter in upload([0], "i4"), upload([0], "i4"):
            get_kernel("count", SOURCE).launch(builder, ONE_THREAD, [counter])
    save(main=builder.get_graph())

    plain, optimised = call("dot", "--plain", "a.cug"), call("dot", "a.cug")
    assert plain.startswith("digraph") and plain.count("count") == optimised.count("count") == 2
    assert (plain.count("->"), optimised.count("->")) == (1, 0)


def test_full_output_is_an_error() -> None:
    save(main=make_scale())
    with open("/dev/full", "wb") as full:
        result = subprocess.run([PROGRAM, "dot", "a.cug"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2 and b"Cannot write" in result.stderr


@pytest.mark.parametrize("arguments", ["run --output y=out", "profile --repeat 10000 --trace out"])
def test_full_disk_leaves_no_part_of_a_file(arguments: str) -> None:
    def call_on_full_disk() -> None:
        result = subprocess.run(
            [PROGRAM, *arguments.split(), "a.cug"], stderr=subprocess.PIPE, env=ENVIRONMENT,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19)),
            restore_signals=False,  # Python ignores SIGXFSZ, so that the write fails
        )
        assert result.returncode == 2
        assert re.search(b"Cannot write .*/out: .*File too large", result.stderr), result.stderr

    save_copy(1 << 20 if "run" in arguments else 4)
    call_on_full_disk()
    assert os.listdir() == ["a.cug"]

    Path("out").write_text("old")
    call_on_full_disk()
    assert Path("out").read_text() == "old"


def test_standard_output_may_be_a_file() -> None:
    save(main=make_scale())
    with tempfile.TemporaryFile(dir=".") as file:
        subprocess.check_call([PROGRAM, "run", "a.cug", "-o", "y=/dev/stdout"], stdout=file)
        assert_same(np.load(file), 2 * X)


def test_number_port_takes_an_array_of_no_dimensions() -> None:
    save(main=make_scale())
    for gain in np.float32(0.1), np.array(-2.5, ">f8"), np.float16(0.5), np.int8(-3), np.True_:
        np.save("gain.npy", gain)
        run("-i", "gain=gain.npy", "-o", "y=y.npy")
        assert_same(np.load("y.npy"), np.float32(gain) * X)


def test_inputs_replace_saved_values() -> None:
    save(main=make_scale())
    np.save("x.npy", X + 1)
    run("-i", "x=x.npy", "-o", "y=y.npy", "-o", "x=same.npy")
    assert_same(np.load("y.npy"), 2 * (X + 1))
    assert Path("same.npy").read_bytes() == Path("x.npy").read_bytes()

    run("-i", "gain=-2.5e-1", "-o", "y=y.npy")
    assert_same(np.load("y.npy"), -0.25 * X)


def test_paths_lead_through_links_as_in_other_programs() -> None:
    save(main=make_scale())
    Path("models/work").mkdir(parents=True)
    Path("a.cug").rename("models/a.cug")
    Path("link").symlink_to("models/work")

    assert call("run", "link/../a.cug", "--output", "y=link/../y.npy") == ""
    assert_same(np.load("models/y.npy"), 2 * X)


def test_missing_folder_is_found_before_any_launch() -> None:
    save(main=make_scale())
    assert "There is no folder “lost”" in run("--repeat=2", "--output=y=lost/y.npy", status=2)


def test_arrays_pass_through_pipes() -> None:
    save(main=make_scale())
    np.save(given := io.BytesIO(), X + 1)
    command = [PROGRAM, "run", "a.cug", "-i", "x=/dev/stdin", "-o", "y=/dev/stdout"]
    output = subprocess.check_output(command, input=given.getvalue())
    assert_same(np.load(io.BytesIO(output)), 2 * (X + 1))


def test_integers_are_exact() -> None:
    graph, result = Cug.Graph.new(device), upload([0, 0], "i8")
    graph.add_output("y", result.view("int64", [2]))
    arguments = [graph.add_input("a", 1), graph.add_input("b", 2), result]
    graph.add_kernel([], get_kernel("store", SOURCE), ONE_THREAD, arguments)
    save(main=graph)

    text = run("-i", f"a={-2**53 - 1}", "-i", f"b={2**64 - 3}")
    assert text == f"y: int64 [2] = {-2**53 - 1}, -3\n"
    np.save("a.npy", np.int64(-2**53 - 1))
    np.save("b.npy", np.uint64(2**64 - 3))
    assert run("-i", "a=a.npy", "-i", "b=b.npy") == text
    assert run("-i", "a=True", "-i", "b=010") == "y: int64 [2] = 1, 10\n"
    assert "1.5" in run("-i", "a=1.5", status=2).removeprefix("cug-graph: --input a=1.5")
    assert "does not fit" in run("-i", f"a={-2**63 - 1}", status=2)


@pytest.mark.parametrize("arguments, reason", [
    ("-i z=1", "--input z=1: .*z"),
    ("-i y=x.npy", "is an output"),
    ("-i gain=1 -i gain=2", "gain=2: .* already"),
    ("-i gain=1,5", "takes a decimal number"),
    ("-i gain=", "takes a decimal number"),
    ("-i gain=1e999", "does not fit"),
    ("-i gain=missing.npy", "No such file"),
    ("-i gain=x.npy", r"is a number, and the array is float32 \[2, 3\]: save one element"),
    ("-i gain=complex.npy", r"the array is complex128 \[\]: save a boolean, an integer or"),
    ("-i gain=text.npy", r"the array is .U1 \[\]: save a boolean, an integer or"),
    ("-i x=missing.npy", "No such file"),
    ("-i x=.", "Is a directory"),
    ("-i x=a.cug", "no .npy file"),
    ("-i x=x.npz", "zip archive"),
    ("-i x=objects.npy", "Python objects"),
    ("-i x=double.npy", r"is float32 \[2, 3\], and the array is float64 .*astype\('float32'\)"),
    ("-i x=integer.npy", "the array is int32"),
    ("-i x=turned.npy", r"the array is float32 \[3, 2\]"),
    ("-e y=turned.npy", r"--expect y=turned.npy: .*\[3, 2\]"),
    ("-o gain=gain.npy", "is a number"),
    ("-o y=", "No file is named"),
    ("-o y=missing/y.npy", "There is no folder “missing”"),
])
def test_wrong_values_are_named(arguments: str, reason: str) -> None:
    save(main=make_scale())
    np.savez("x.npz", X)
    others = {"objects": X.astype("O"), "double": X.astype("f8"), "integer": X.astype("i4")}
    for name, array in {"x": X, "turned": X.T, "complex": 1j, "text": "2", **others}.items():
        np.save(name, array)
    assert re.search(reason, run(*arguments.split(), status=2))


@pytest.mark.parametrize("dtype", TYPES)
def test_each_type_in_each_order_and_version(dtype: str) -> None:
    values = np.random.default_rng(1).integers(0, 2 if dtype == "bool" else 100, (2, 2, 3, 4))
    array = (values[0] + 1j * values[1] if "complex" in dtype else values[0]).astype(dtype)
    save_copy(array.nbytes, (dtype, array.shape), (dtype, array.shape))

    swapped = array.astype(array.dtype.newbyteorder())
    assert_same(pass_through(array, (1, 0)), array)
    assert_same(pass_through(np.asfortranarray(array), (2, 0)), array)
    assert_same(pass_through(np.asfortranarray(swapped), (3, 0)), array)

    shown = re.search(r" = (.*), \.\.\.", run("-i", "x=x.npy"))
    assert shown and list(map(complex, shown[1].split(", "))) == array.ravel()[:3].tolist()


def test_scalar() -> None:
    save_copy(8, ("float64", []), ("float64", []))
    assert_same(pass_through(np.array(0.1)), np.array(0.1))


@pytest.mark.parametrize("shape, strides, offset, size", [
    pytest.param((2, 3, 4, 5), (120, 2, 30, 6), 0, 240, id="channels-last"),
    pytest.param((3, 4), (16, 2), 0, 40, id="padded"),
    pytest.param((3, 4), (-8, 2), 16, 24, id="flipped"),
    pytest.param((2, 1, 3), (-2, 100, -8), 18, 20, id="reversed-with-gaps"),
])
def test_strided_ports_go_by_element(
    shape: tuple[int, ...], strides: tuple[int, ...], offset: int, size: int
) -> None:
    array = np.arange(np.prod(shape), dtype="i2").reshape(shape)
    layout = ("int16", shape, strides, offset)
    stored = np.full(size, 0xEE, "u1")
    np.ndarray(shape, "i2", stored, offset, strides)[...] = array

    save_copy(size, x=layout)
    assert_same(pass_through(array), stored)
    assert f"strides {list(strides)}" in call("info", "a.cug")

    save_copy(size, y=layout)
    assert_same(pass_through(stored), array)


def test_broadcast_port_takes_equal_rows_only() -> None:
    save_copy(12, x=("float32", (2, 3), (0, 4), 0))
    assert pass_through(X[[1, 1]]).view("f4").tolist() == [3, 4, 5]
    np.save("x.npy", X)
    assert "share their memory" in run("-i", "x=x.npy", status=2)


def test_untyped_port_takes_any_array_of_its_size() -> None:
    save_copy(24)
    raw = np.arange(24, dtype="u1")
    record = np.dtype([("名", "u1"), ("inner", [("pair", "i2", (2,))]), ("z", "f4")], align=True)
    for dtype in "f8", "S6", "M8[ms]", "V3", record:
        assert_same(pass_through(raw.view(dtype), (3, 0)), raw)
    assert pass_through(np.asfortranarray(X.astype(">f4"))).tobytes() == X.tobytes()

    np.save("x.npy", X[0])
    assert "has 24 bytes, and the array, float32 [3], has 12" in run("-i", "x=x.npy", status=2)


def test_bfloat16_goes_as_float32() -> None:
    save_copy(10, ("bfloat16", [5]), ("bfloat16", [5]))
    given = np.array([1 + 2**-8, 1 + 3 * 2**-8, -3.4e38, np.nan, -0.0], "f4")
    rounded = np.array([1, 1 + 2**-6, -np.inf, np.nan, -0.0], "f4")
    assert_same(pass_through(given), rounded)

    run("-i", "x=x.npy", "-e", "y=y.npy")
    assert "3 of 5 elements" in run("-i", "x=x.npy", "-e", "y=x.npy", status=1)

    assert_same(pass_through((rounded.view("u4") >> 16).astype("u2").view("V2")), rounded)
    run("-i", "x=x.npy", "-e", "y=x.npy")

    np.save("x.npy", np.zeros(5, "f2"))
    assert "is float16 [5]: convert it with astype('float32')" in run("-i", "x=x.npy", status=2)


def test_float8_goes_as_its_bits() -> None:
    save_copy(3, ("float8_e4m3fn", [3]), ("float8_e4m3fn", [3]))
    bits = np.array([0x38, 0x7f, 0x80], "u1")
    assert_same(pass_through(bits), bits)


def test_expect_says_where_and_by_how_much() -> None:
    save(main=make_scale())
    np.save("y.npy", np.asfortranarray(2 * X))
    assert run("--expect", "y=y.npy") == "y: equals y.npy\n"

    np.save("y.npy", 2 * X + np.array([[0, 0.25, 0], [0, 0, -3]], "f4"))
    assert run("--expect", "y=y.npy", "--output", "y=y.npy", status=1) == (
        "y: differs from y.npy in 2 of 6 elements; first, [0, 1] is 2, not 2.25; "
        "the largest difference is 3, where [1, 2] is 10, not 7\n"
    )
    assert_same(np.load("y.npy"), 2 * X)


@pytest.mark.parametrize("dtype, actual, expected, report", [
    ("f4", 0x00000000, 0x80000000, "is 0, not -0"),
    ("f4", 0x3F800001, 0x3F800000, "is 1.0000001, not 1; the largest difference is 1.19209e-07"),
    ("f4", 0x7FC00000, 0x7FC00001, "is nan in both, with other bits"),
    ("f2", 0x0001, 0xFC00, "is 5.9604645e-08, not -inf; the largest difference is inf"),
    ("u8", 2**64 - 1, 2**64 - 2, f"is {2**64 - 1}, not {2**64 - 2}; the largest difference is 1"),
    ("S4", 0x00410000, 0x00420000, "has 0x41 in its byte 2, not 0x42"),
])
def test_expect_compares_bits(dtype: str, actual: int, expected: int, report: str) -> None:
    size = np.dtype(dtype).itemsize
    save_copy(size)
    np.save("x.npy", np.array([actual], f"u{size}").view(dtype))
    np.save("y.npy", np.array([expected], f"u{size}").view(dtype))

    run("-i", "x=x.npy", "-e", "y=x.npy")
    assert run("-i", "x=x.npy", "-e", "y=y.npy", status=1).endswith(f"[0] {report}\n")


def test_large_outputs_are_summarised() -> None:
    array = np.arange(12, dtype="f4").reshape(3, 4)
    array[0, 0], array[1, 2] = np.nan, 50
    np.save("x.npy", array)
    save_copy(48, y=("float32", (3, 4)))
    assert run("-i", "x=x.npy") == (
        "y: float32 [3, 4] = nan, 1, 2, ...; min 1, max 50 at [1, 2], mean 10; 1 NaN\n"
    )

    save_copy(3)
    assert run() == "y: 3 bytes = ee ee ee\n"


def test_repeat_launches_that_often() -> None:
    graph, launches = Cug.Graph.new(device), upload([0], "i4")
    graph.add_output("n", launches.view("int32", []))
    graph.add_kernel([], get_kernel("count", SOURCE), ONE_THREAD, [launches])
    save(main=graph)

    assert run() == "n: int32 [] = 1\n"
    assert re.fullmatch(r"1 launch: \d+ us\nn: .* = 1\n", run("--repeat", "1"))
    assert re.fullmatch(r"25 launches: \d+\.\d us each, .*\nn: .* = 25\n", run("--repeat", "25"))


def profile(*arguments: str, **options: Any) -> str:
    return call("profile", "a.cug", *arguments, **options)


def test_profile_prints_a_table_of_that_many_launches() -> None:
    save(main=make_scale())
    np.save("x.npy", X)
    assert re.search(r"^100 launches on .* 100 \*node 0: scale\n$", profile(), re.DOTALL)
    table = profile("--repeat", "7", "--plain", "-i", "x=x.npy", "-i", "gain=3")
    assert re.search(r"^7 launches on .* 7 \*node 0: scale\n$", table, re.DOTALL)


def test_profile_writes_files_or_pipes_and_names_stay_text() -> None:
    graph = make_scale()
    graph.get_nodes()[0].name = HOSTILE_NAME
    save(main=graph)

    assert profile("-r", "2", "--dot", "a.dot", "--trace", "a.json") == ""
    for trace in Path("a.json").read_text("utf-8"), profile("-r", "2", "--trace", "/dev/stdout"):
        runs = [event for event in json.loads(trace)["traceEvents"] if event["ph"] == "X"]
        assert [event["name"] for event in runs] == [HOSTILE_NAME] * 2

    dot = Path("a.dot").read_text("utf-8")
    assert dot.startswith("digraph")
    for text in dot, profile():
        assert "é😀" in text and not re.search("[\x1b\x07\x9b\u202e]", text)


@pytest.mark.parametrize("arguments, reason", [
    ("--trace missing/a.json", "no folder “missing”"),
    ("--dot .", "Cannot write .*: Is a directory"),
    ("--trace /dev/full", "No space left"),
    ("--input y=1", "is an output"),
])
def test_profile_names_what_is_wrong(arguments: str, reason: str) -> None:
    save(main=make_scale())
    assert re.search(reason, profile(*arguments.split(), status=2))


def test_profile_names_the_limit_that_the_library_has() -> None:
    [most] = re.findall(r"from 1 to (\d+)", profile("--repeat", "0", status=2))
    with pytest.raises(GLib.Error, match=f"ask for 1 to {most},"):
        make_scale().instantiate().profile(Cug.Stream.new(device), int(most) + 1)


def save_large() -> None:
    graph, weights = Cug.Graph.new(device), memory.allocate(80 << 20)
    weights.write(np.arange(20 << 20, dtype="i4"), Cug.Stream.new(device))
    graph.add_kernel([], get_kernel("count", SOURCE), ONE_THREAD, [weights])
    graph.add_input("weights", weights)
    save(main=graph)


@contextlib.contextmanager
def run_on_stopped_terminal(screen: io.BytesIO) -> Iterator[subprocess.Popen[bytes]]:
    """The program's first write to its terminal blocks until the end of the `with` block."""
    ours, theirs = pty.openpty()
    termios.tcflow(theirs, termios.TCOOFF)
    with subprocess.Popen([PROGRAM, "run", "a.cug"], stderr=theirs, env=ENVIRONMENT) as child:
        try:
            yield child
        finally:
            termios.tcflow(theirs, termios.TCOON)
            os.close(theirs)
            with contextlib.suppress(OSError), open(ours, "rb", 0) as terminal:
                shutil.copyfileobj(terminal, screen)


def test_long_load_shows_progress_on_a_terminal_only() -> None:
    save_large()
    assert run() == ""

    with run_on_stopped_terminal(screen := io.BytesIO()) as child:
        pass
    assert child.returncode == 0
    assert re.search(rb"\rLoading 8\d\.\d.*MiB: +\d+%\r +\r\Z", screen.getvalue())


def test_interrupt_cancels_a_load() -> None:
    def catches_interrupts(pid: int) -> bool:
        if Path(f"/proc/{pid}/exe").resolve().name != "cug-graph":
            return False  # A wheel's launcher, in Python, has not yet become the program.
        mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())
        return bool(mask and int(mask[1], 16) >> (signal.SIGINT - 1) & 1)

    save_large()
    with run_on_stopped_terminal(screen := io.BytesIO()) as child:
        while child.poll() is None and not catches_interrupts(child.pid):
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        time.sleep(0.5)  # GLib hands the signal on from a thread of its own
    assert child.returncode == -signal.SIGINT
    assert b"cancelled" in screen.getvalue()
