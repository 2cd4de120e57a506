# SPDX-License-Identifier: LGPL-2.1-or-later
"""When from_torch() replays a graph, and when it makes another."""

import warnings

import pytest
from support import Cug, collect, needs_gpu
from torch_support import Pair, assert_same, check_replays, make_network, nn, randn, torch

pytestmark = needs_gpu


class Box:
    def __init__(self, x):
        self.x = x


def batch():
    return [randn(8, 16)]


def test_the_first_call_is_eager_the_second_captures_and_the_rest_replay():
    total, capturing = torch.zeros(4, device="cuda"), []

    def function(x):
        capturing.append(torch.cuda.is_current_stream_capturing())
        total.add_(x)

    fast = Cug.from_torch(function)
    assert isinstance(fast, Cug.TorchFunction) and fast.graph is None
    for call in range(1, 6):
        assert fast(torch.ones(4, device="cuda")) is None
        assert total.tolist() == [call] * 4
        assert (fast.graph is None, fast.executable is None) == (call == 1, call == 1)
    assert capturing == [False, True]
    assert isinstance(fast.graph, Cug.Graph) and isinstance(fast.executable, Cug.GraphExec)


OTHER_KEYS = {
    "shape": lambda: [randn(4, 16), 2],
    "type": lambda: [randn(8, 8).half(), 2],
    "strides": lambda: [randn(8, 8).t(), 2],
    "requires_grad": lambda: [randn(8, 8, requires_grad=True), 2],
    "alignment": lambda: [randn(65)[1:].view(8, 8), 2],
    "number": lambda: [randn(8, 8), 3],
    "tensor for number": lambda: [randn(8, 8), randn(8, 8)],
}


@pytest.mark.parametrize("difference", OTHER_KEYS)
def test_each_key_has_a_graph(difference):
    def usual():
        return [randn(8, 8), 2]

    pair = check_replays(lambda x, factor: x.detach() * factor + 1, usual)
    first = pair.fast.executable
    assert pair.compare(OTHER_KEYS[difference]) == 2
    assert pair.fast.executable is not first
    assert pair.compare(usual) == 0
    assert pair.fast.executable is first


def test_numbers_that_python_finds_equal_are_different_keys():
    pair = Pair(lambda x, factor: x * factor)
    for factor in 1, 1.0, True, 0.0, -0.0:
        assert pair.compare(lambda: [randn(8) > 0, factor]) == 2


def test_strings_none_and_the_length_of_a_list_are_in_the_key():
    pair = Pair(lambda name, items: getattr(torch, name or "neg")(torch.cat(items)))
    for name, count in ("sin", 2), ("cos", 2), (None, 2), ("sin", 3):
        assert pair.compare(lambda: [name, [randn(8) for _ in range(count)]]) == 2


def test_the_attributes_of_a_tensor_are_in_the_key():
    def make_arguments(scale):
        x = randn(8)
        x.scale = scale
        return [x]

    pair = Pair(lambda x: x * getattr(x, "scale", 1))
    for scale in 3, 4:
        assert pair.compare(lambda: make_arguments(scale)) == 2


def test_a_tensor_within_an_object_is_not_frozen():
    fast, box = Cug.from_torch(lambda box: box.x * 2), Box(None)
    for _ in range(5):
        box.x = randn(8)
        assert_same(fast(box), box.x * 2)


def test_a_key_does_not_keep_its_objects():
    fast, before = Cug.from_torch(lambda box: box.x.sum()), torch.cuda.memory_allocated()
    for _ in range(50):
        fast(Box(randn(1 << 20)))
    collect()
    assert torch.cuda.memory_allocated() - before < 16 << 20


def test_a_function_whose_keys_never_repeat_warns():
    fast, x = Cug.from_torch(lambda x, factor: x * factor), randn(8)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "from_torch")
        for factor in range(100):
            fast(x, factor)
    with pytest.warns(RuntimeWarning, match="none of its first 100 calls"):
        fast(x, 100)


def test_how_arguments_overlap_is_in_the_key():
    def function(first, second):
        first.add_(1)
        return second * 2

    def parts(first, second):
        whole = randn(1024)
        return [whole[first:][:256], whole[second:][:256]]

    pair = check_replays(function, lambda: [randn(256), randn(256)])
    for starts in (0, 0), (0, 128), (128, 0), (0, 64):
        assert pair.compare(lambda: parts(*starts)) == 2
    pair.compare(lambda: parts(0, 512))
    assert pair.compare(lambda: [randn(256), randn(256)]) == 0


@pytest.mark.parametrize("order", [(False, True), (True, False)])
def test_an_argument_may_be_a_tensor_that_the_function_also_captured(order):
    weight = randn(256)

    def function(x):
        x.add_(1)
        return x * weight

    pair = Pair(function)
    for is_weight in order:
        for _ in range(4):
            x = weight if is_weight else randn(256)
            after = x + 1
            assert_same(pair.fast(x), after * (after if is_weight else weight))
            assert_same(x, after)
    assert pair.runs <= 4


def test_the_grad_mode_is_in_the_key():
    pair = check_replays(lambda x: x + torch.is_grad_enabled(), batch)
    with torch.no_grad():
        assert pair.compare(batch) == 2
    assert pair.compare(batch) == 0


def test_inference_mode_works():
    with torch.inference_mode():
        check_replays(make_network(), batch)


def test_the_autocast_mode_is_in_the_key():
    model = make_network()
    pair = check_replays(model, batch)
    for dtype in torch.float16, torch.bfloat16:
        with torch.autocast("cuda", dtype):
            assert pair.compare(batch) == 2
    assert pair.compare(batch) == 0


def test_weights_that_autocast_has_cached_are_not_frozen():
    model = make_network()
    pair = Pair(model)
    for _ in range(3):
        with torch.autocast("cuda"):
            pair.compare(batch, calls=3)
        with torch.no_grad():
            model[0].weight.add_(0.5)
    assert pair.runs == 2


def test_the_training_of_each_module_is_in_the_key():
    model = nn.Sequential(make_network(), nn.Dropout(0.5))
    pair = check_replays(model, batch)
    model.eval()
    assert pair.compare(batch) == 2
    model[1].train()
    assert pair.compare(batch) == 2
    for mode in True, False:
        model.train(mode)
        assert pair.compare(batch) == 0


CHANGES = {
    "parameter's storage": lambda model: setattr(model[0].weight, "data", randn(32, 16)),
    "buffer's storage": lambda model: model[1].running_mean.set_(randn(32)),
    "parameter": lambda model: setattr(model[0], "bias", nn.Parameter(randn(32))),
    "buffer": lambda model: setattr(model[1], "running_mean", randn(32)),
    "no parameter": lambda model: setattr(model[0], "bias", None),
    "submodule": lambda model: model.__setitem__(0, nn.Linear(16, 32).to("cuda").eval()),
    "submodule without weights": lambda model: model.__setitem__(2, nn.Sigmoid().eval()),
    "round trip": lambda model: model.half().float(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_is_captured_again(change):
    model = nn.Sequential(nn.Linear(16, 32), nn.BatchNorm1d(32), nn.Tanh()).to("cuda").eval()
    pair = check_replays(model, batch)
    CHANGES[change](model)
    assert pair.compare(batch) in (1, 2)
    assert pair.compare(batch) == 0


def test_a_parameter_outside_any_module_is_watched():
    weight = nn.Parameter(randn(16))
    pair = check_replays(lambda x: x * weight, batch)
    weight.data = randn(16)
    assert pair.compare(batch) in (1, 2)


def test_a_weight_that_becomes_another_view_of_its_memory_is_watched():
    model = nn.Linear(16, 16).to("cuda").requires_grad_(False)
    pair = check_replays(model, batch)
    model.weight.data = model.weight.data.t()
    assert pair.compare(batch) in (1, 2)


def test_weights_that_change_in_place_need_no_capture():
    model = make_network()
    pair = check_replays(model, batch)
    model.load_state_dict(make_network().state_dict())
    assert pair.compare(batch) == 0


def test_other_state_is_frozen_until_a_reset():
    settings, x = {"factor": 2}, randn(8)
    pair = check_replays(lambda x: x * settings["factor"], lambda: [randn(8)])
    settings["factor"] = 3
    assert_same(pair.fast(x), x * 2)

    pair.fast.reset()
    assert pair.fast.graph is None and pair.fast.executable is None
    assert pair.compare(lambda: [randn(8)]) == 2


def test_the_least_recently_used_graph_goes():
    pair = Pair(lambda x: x + 1, max_graphs=2)
    runs = [pair.compare(lambda: [randn(size)]) for size in (1, 2, 1, 3, 1)]
    assert runs == [2, 2, 0, 2, 0]
    assert pair.compare(lambda: [randn(2)]) in (1, 2)
    assert pair.compare(lambda: [randn(1)]) == 0
