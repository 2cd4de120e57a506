# SPDX-License-Identifier: LGPL-2.1-or-later
"""capture_torch() with a PyTorch that lacks its private parts, which a mock stands for."""

import contextlib
import sys
import weakref
from types import SimpleNamespace
from unittest import mock

import pytest
from support import Cug, add, collect, device, fails, read, upload

from gi import overrides
from gi.overrides import _cug_builder


class Pool:
    pass


class OldTorch:
    """It has only documented functions, and shows which of their settings are in force."""

    __version__ = "2.8.0"

    def __init__(self):
        self.settings = {}
        self.autograd = SimpleNamespace(set_multithreading_enabled=self.make_setter("threads"))
        self.cuda = SimpleNamespace(
            init=lambda: None,
            device=self.make_setter("device"),
            stream=self.make_setter("stream"),
            use_mem_pool=self.make_setter("pool"),
            ExternalStream=lambda handle, device: (handle, device),
            MemPool=Pool,
        )

    def make_setter(self, name):
        return lambda value: mock.patch.dict(self.settings, {name: value})


@pytest.fixture
def torch(monkeypatch):
    monkeypatch.setattr(_cug_builder, "get_gpu", lambda builder, library: device)
    with mock.patch.dict(sys.modules, torch=OldTorch()), mock.patch.dict(vars(overrides)):
        for name in [name for name in sys.modules if name.startswith("gi.overrides._cug_torch")]:
            del sys.modules[name]
            vars(overrides).pop(name.removeprefix("gi.overrides."), None)
        yield sys.modules["torch"]


def open_a_block():
    with Cug.GraphBuilder.new(device).capture_torch():
        pass


def test_pytorch_works_on_the_builders_stream_in_a_pool(torch, builder):
    with builder.capture_torch() as theirs:
        assert theirs == (builder.get_handle(), device.get_id())
        assert torch.settings == {
            "device": device.get_id(), "stream": theirs, "pool": mock.ANY, "threads": False
        }
        assert isinstance(torch.settings["pool"], Pool)
    assert torch.settings == {}


@pytest.mark.parametrize("is_begun", [False, True])
def test_the_block_ends_only_a_capture_that_it_began(torch, builder, stream, is_begun):
    values = upload([1] * 4)
    with builder if is_begun else contextlib.nullcontext():
        with builder.capture_torch():
            add(values, 2, builder)
        assert builder.is_capturing() == is_begun

    assert read(values, stream) == [1] * 4
    builder.get_graph().instantiate().launch(stream)
    assert read(values, stream) == [3] * 4


def test_an_exception_ends_the_capture_and_restores_pytorch(torch, builder):
    with pytest.raises(KeyError), builder.capture_torch():
        raise KeyError
    assert not builder.is_capturing() and torch.settings == {}


def test_a_pool_outlives_its_executable_until_no_block_is_open(torch):
    builder = Cug.GraphBuilder.new(device)
    with builder.capture_torch():
        pool = weakref.ref(torch.settings["pool"])
    run = builder.get_graph().instantiate()
    del builder
    collect()
    open_a_block()
    assert pool() is not None

    with Cug.GraphBuilder.new(device).capture_torch():
        del run
        collect()
        open_a_block()
        assert pool() is not None
    open_a_block()
    assert pool() is None


def test_a_shared_pool_is_refused(torch, builder):
    with fails("NOT_SUPPORTED", "PyTorch 2.8.0 lacks torch"):
        builder.capture_torch(pool=(0, 1))
    assert not builder.is_capturing()
