# SPDX-License-Identifier: LGPL-2.1-or-later
"""The examples check their own results, and fail if they are wrong."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import Cug, add, device, needs, needs_gpu, on_gpu, run_python, upload

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "python"

# Installed, each language has a tree of its own.
INSTALLED = (EXAMPLES / "../../..").resolve()
JS_EXAMPLES = EXAMPLES.parent if (EXAMPLES.parent / "js").exists() else INSTALLED / "js/examples"
FILE_RUNNERS = {
    "c": [os.environ.get("CUG_RUN_FILE_PROGRAM", INSTALLED / "run-file")],
    "js": ["gjs", "-m", JS_EXAMPLES / "js" / "run-file.js"],
}


def run_example(name, *arguments):
    result = run_python(EXAMPLES / name, *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_network():
    output = run_example("network.py")
    assert "Captured 6 kernels" in output and "Batch 2" in output


@needs("CONDITIONALS")
def test_the_solver_takes_longer_for_a_tighter_tolerance():
    lines = run_example("conjugate_gradient.py").splitlines()
    loose, tight = (int(line.split()[2]) for line in lines)
    assert 0 < loose < tight < 500


def test_the_bottleneck_is_profiled_before_and_after(tmp_path):
    output = run_example("find_bottleneck.py", "--dot", tmp_path / "before.dot")
    before, after = output.split("After: ")
    assert "meter: sum_pixels" in before and "meter: sum_pixels" in after
    assert "sum_pixels" in (tmp_path / "before.dot").read_text("utf-8")
    if on_gpu:
        assert "sum_pixels" in before.partition("critical path)\n")[2].splitlines()[0]


@needs_gpu
def test_the_pytorch_capture():
    assert "Limit 0.05" in run_example("torch_capture.py")


@pytest.mark.skipif(find_spec("torch") is None, reason="PyTorch is not installed")
def test_the_network_is_trained():
    result = run_python(EXAMPLES / "train_pinn.py", "--steps=100")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "the same weights" in result.stdout
    assert result.stderr.count("RuntimeWarning") == (0 if on_gpu else 1)


@pytest.fixture(params=FILE_RUNNERS)
def run_file(request, tmp_path):
    """Runs that language's example in tmp_path, and returns what it printed."""
    def run(*arguments, status=0):
        command = [*FILE_RUNNERS[request.param], *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    if request.param == "js" and shutil.which("gjs") is None:
        pytest.skip("gjs is not installed")
    return run


def test_any_file_with_one_input_and_one_output_is_run(run_file, tmp_path, builder, stream):
    x, y = upload([0] * 4), upload([0] * 4)
    with builder:
        builder.add_input("x", x)
        builder.add_output("y", y)
        x.copy_to(y, builder)
        add(y, builder.add_input("amount", 10), builder)
    builder.get_graph().save(tmp_path / "shift.cug", stream)
    np.arange(4, dtype="f4").tofile(tmp_path / "x")

    assert "Ran 2 nodes" in run_file("shift.cug", "x", "y")
    assert np.fromfile(tmp_path / "y", "f4").tolist() == [10, 11, 12, 13]

    (tmp_path / "short").write_bytes(b"abc")
    Cug.Graph.new(device).save(tmp_path / "empty.cug", stream)
    assert "3 bytes, and the graph takes 16" in run_file("shift.cug", "short", "z", status=1)
    assert "has 0 inputs" in run_file("empty.cug", "x", "z", status=1)
    assert "another format" in run_file("x", "x", "z", status=1)
    assert "Usage" in run_file("shift.cug", status=1)
    assert not (tmp_path / "z").exists()


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    assert "Saved" in run_example("save_model.py", folder)
    return folder


@needs_gpu
def test_the_saved_model_gives_pytorchs_bits(run_file, saved_model, tmp_path):
    run_file(saved_model / "model.cug", saved_model / "image.raw", "result.raw")
    assert (tmp_path / "result.raw").read_bytes() == (saved_model / "scores.raw").read_bytes()
