# SPDX-License-Identifier: LGPL-2.1-or-later
"""The examples check their own results, and fail if they are wrong."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from support import needs, needs_gpu, on_gpu, run_python

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "python"


def run_example(name):
    result = run_python(EXAMPLES / name)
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


@needs_gpu
def test_the_pytorch_capture():
    assert "Limit 0.05" in run_example("torch_capture.py")


@pytest.mark.skipif(find_spec("torch") is None, reason="PyTorch is not installed")
def test_the_network_is_trained():
    result = run_python(EXAMPLES / "train_pinn.py", "--steps=100")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "the same weights" in result.stdout
    assert result.stderr.count("RuntimeWarning") == (0 if on_gpu else 1)
