# SPDX-License-Identifier: LGPL-2.1-or-later
"""from_torch() where PyTorch is missing, has no GPU, or lacks what we need."""

import copy
import inspect
import pickle
import sys
import warnings

import pytest
from support import Cug, device, fails, on_gpu, run_script

pytestmark = pytest.mark.filterwarnings("ignore:from_torch")


@pytest.fixture(params=["no PyTorch", "no GPU"])
def no_gpu(request, monkeypatch):
    if request.param == "no PyTorch":
        monkeypatch.setitem(sys.modules, "torch", None)
    else:
        monkeypatch.setattr(pytest.importorskip("torch").cuda, "is_available", lambda: False)


def scale(x, factor=2):
    """Scales x."""
    return x * factor


class Model:
    def __init__(self, factor):
        self.factor = factor

    @Cug.from_torch
    def forward(self, x):
        return x * self.factor


def test_each_call_is_the_functions_own(no_gpu):
    fast, token = Cug.from_torch(lambda *args, **kwargs: (args, kwargs)), object()
    for turn in range(4):
        assert fast(token, turn, self=turn) == ((token, turn), {"self": turn})
    with pytest.raises(KeyError, match="absent"):
        Cug.from_torch({}.__getitem__)("absent")


def test_each_function_warns_once_at_its_first_call(no_gpu):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        first, second = Cug.from_torch(scale), Cug.from_torch(scale)
        counts = [len(caught)]
        for step in lambda: first(1), lambda: first(2), first.reset, lambda: first(3):
            step()
            counts.append(len(caught))
        second(1)

    assert counts == [0, 1, 1, 1, 1] and len(caught) == 2
    assert (caught[0].category, caught[0].filename) == (RuntimeWarning, __file__)
    assert "as it is: PyTorch has no GPU" in str(caught[0].message)


def test_there_is_no_graph_to_show(no_gpu):
    fast = Cug.from_torch(scale)
    assert [fast(3) for _ in range(3)] == [6] * 3
    assert (fast.graph, fast.executable, fast.workspace) == (None, None, None)
    assert fast.explain() == "The last call launched no graph.\n"


def test_it_is_a_decorator_with_and_without_arguments(no_gpu):
    workspace = Cug.Workspace.new(device)
    with_options = Cug.from_torch(optimize=False, max_graphs=1, workspace=workspace)
    assert with_options(scale).workspace is workspace

    for decorate in Cug.from_torch, Cug.from_torch(), with_options:
        fast = decorate(scale)
        assert isinstance(fast, Cug.TorchFunction) and fast(3, factor=4) == 12
        assert (fast.__name__, fast.__doc__) == ("scale", "Scales x.")
        assert inspect.signature(fast) == inspect.signature(scale)


def test_a_method_is_a_function_of_its_own_for_each_instance(no_gpu):
    double, triple = Model(2), Model(3)
    assert (double.forward(5), triple.forward(5), Model.forward(triple, 5)) == (10, 15, 15)
    assert double.forward is double.forward and double.forward is not triple.forward


def test_a_method_may_call_the_one_that_it_overrides(no_gpu):
    class Shifted(Model):
        @Cug.from_torch
        def forward(self, x):
            return super().forward(x) + 1

    assert Shifted(2).forward(5) == 11


def test_methods_from_one_factory_stay_apart(no_gpu):
    def make_method(factor):
        return Cug.from_torch(lambda self, x: x * factor)

    class Scales:
        double, triple = make_method(2), make_method(3)

    scales = Scales()
    assert (scales.double(5), scales.triple(5)) == (10, 15)


def test_a_method_needs_an_instance_with_a_dictionary():
    class Slotted:
        __slots__ = ()
        forward = Cug.from_torch(scale)

    with pytest.raises(TypeError, match="Slotted has no __dict__"):
        Slotted().forward()


@pytest.mark.parametrize("duplicate", [
    copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))
], ids=["copy", "deepcopy", "pickle"])
def test_a_copy_of_an_instance_has_its_own_method(no_gpu, duplicate):
    model = Model(2)
    model.forward(5)
    other = duplicate(model)
    other.factor = 3
    assert (model.forward(5), other.forward(5)) == (10, 15)


def test_bad_options_are_refused_before_any_call():
    with pytest.raises(TypeError, match="takes a function, not int"):
        Cug.from_torch(3)
    with pytest.raises(TypeError, match="workspace must be a Cug.Workspace, not int"):
        Cug.from_torch(scale, workspace=1024)
    with pytest.raises(TypeError, match="float"):
        Cug.from_torch(scale, max_graphs=1.5)
    with fails("INVALID_ARGUMENT", "max_graphs must be at least 1, not 0"):
        Cug.from_torch(max_graphs=0)(scale)


def test_a_module_on_the_host_still_trains(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    model = torch.nn.Linear(4, 2)
    fast = Cug.from_torch(model)
    for _ in range(3):
        fast(torch.ones(4)).sum().backward()
    assert model.bias.grad.tolist() == [3, 3]


@pytest.mark.skipif(on_gpu, reason="The device is a GPU")
@pytest.mark.parametrize("library", ["PyTorch", "CuPy"])
def test_a_capture_needs_a_gpu(library, builder):
    with fails("NOT_SUPPORTED", f"{library} can only be captured on a GPU"):
        builder.capture_torch() if library == "PyTorch" else builder.capture_cupy()
    assert not builder.is_capturing()


def test_a_pytorch_that_lacks_a_private_part_is_named():
    assert run_script("""
        from importlib.machinery import ModuleSpec
        from types import SimpleNamespace

        sys.modules["torch"] = SimpleNamespace(
            __spec__=ModuleSpec("torch", None),
            __version__="1.2.3",
            cuda=SimpleNamespace(is_available=lambda: True),
        )
        fast = Cug.from_torch(print)
        for _ in range(2):
            with fails("NOT_SUPPORTED", r"PyTorch 1.2.3 lacks torch\\.\\w.*PyTorch 2.11"):
                fast("It ran")
        print("Refused")
    """) == "Refused\n"


def test_a_build_without_cuda_is_named():
    torch = pytest.importorskip("torch")
    if torch.backends.cuda.is_built():
        pytest.skip("This PyTorch is built with CUDA")

    assert torch.__version__ in run_script("""
        import torch

        torch.cuda.is_available = lambda: True
        try:
            Cug.from_torch(print)()
        except GLib.Error as error:
            assert "lacks torch._C._cuda_" in error.message and "CUDA build" in error.message
            print(error.message)
    """)
