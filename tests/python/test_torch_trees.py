# SPDX-License-Identifier: LGPL-2.1-or-later
"""How from_torch() makes keys and the names of ports from arguments and results."""

import itertools
import weakref
from collections import OrderedDict, UserDict, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest
from support import fails

from gi.overrides._cug_torch_trees import build, claim_name, flatten, name_arguments, name_tensors


class Tensor:
    pass


class Box:
    def __init__(self, **members):
        vars(self).update(members)


Point = namedtuple("Point", "x y")


@dataclass(frozen=True, slots=True)
class Frozen:
    x: Tensor
    y: Tensor


@dataclass
class Computing:
    x: Tensor
    y: Tensor
    serial: int = field(init=False, default_factory=itertools.count().__next__)


@dataclass
class Output(OrderedDict):
    """Both a record and a mapping, as a Hugging Face model's result is."""

    x: Tensor
    y: Tensor

    def __post_init__(self):
        self.update(x=self.x, y=self.y)


CONTAINERS = {
    "tuple": lambda x, y: (x, 1, y),
    "list": lambda x, y: [x, "text", y],
    "deque": lambda x, y: deque([x, 1, y]),
    "namedtuple": Point,
    "dict": lambda x, y: {"b": x, "a": y},
    "OrderedDict": lambda x, y: OrderedDict(b=x, a=y),
    "defaultdict": lambda x, y: defaultdict(list, b=x, a=y),
    "UserDict": lambda x, y: UserDict(b=x, a=y),
    "namespace": lambda x, y: SimpleNamespace(b=x, a=y),
    "frozen dataclass": Frozen,
    "dataclass and mapping": Output,
    "nest": lambda x, y: {"a": [(), {}, (x, None)], 3: Point(2.5, [y])},
}


def get_key(value):
    return flatten(value, Tensor, [])


@pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)
def test_a_container_is_made_again_around_other_tensors(make):
    old, new, found = [Tensor(), Tensor()], [Tensor(), Tensor()], []
    tree = flatten(make(*old), Tensor, found)
    assert found == old
    assert {tree} == {get_key(make(*new))}

    made, expected = build(tree, iter(new)), make(*new)
    assert made == expected and repr(made) == repr(expected)


def test_a_record_is_made_again_without_its_constructor():
    record = Computing(Tensor(), Tensor())
    assert build(get_key(record), iter([record.x, record.y])) == record


def test_values_that_a_function_can_tell_apart_have_different_keys():
    x = Tensor()
    values = [
        x, None, 0, False, 0.0, -0.0, 0j, -1, -2, 1, True, 1.0, np.float32(1), "1", b"1", {1}, {2},
        slice(1), slice(2), np.zeros(2), np.ones(2), (), [], {}, (x,), [x], (x, x), ((x,), x),
        (x, (x,)), Point(x, x), (1,), (1.0,), {"a": x}, {"b": x}, {"a": x, "b": x},
        {"b": x, "a": x}, defaultdict(int), defaultdict(list), Tensor, object(), object(),
    ]
    for first, second in itertools.combinations(values, 2):
        assert get_key(first) != get_key(second), (first, second)


@pytest.mark.parametrize("make", [
    lambda: float("nan"), lambda: int("1" * 30), lambda: {1, 2}, lambda: np.arange(3)
], ids=["nan", "integer", "set", "array"])
def test_values_that_are_alike_have_one_key(make):
    assert {get_key(make())} == {get_key(make())}


def test_a_key_remembers_a_value_as_it_was():
    options = {1}
    graphs = {get_key(options): "first"}
    options.add(2)
    assert get_key(options) not in graphs and graphs[get_key({1})] == "first"


@pytest.mark.parametrize("change", [
    lambda cache: setattr(cache, "length", 2),
    lambda cache: setattr(cache.layers[0], "keys", Tensor()),
    lambda cache: cache.layers.append(Box(keys=Tensor())),
    lambda cache: cache.options.update(scale=-0.0),
], ids=["number", "tensor", "item", "entry"])
def test_the_contents_of_an_object_are_in_its_key(change):
    cache = Box(length=1, layers=[Box(keys=Tensor())], options={"scale": 0.0})
    cache.layers[0].owner = cache
    graphs = {get_key(cache): "first"}
    assert get_key(cache) in graphs
    change(cache)
    assert get_key(cache) not in graphs


def test_a_new_tensor_at_the_address_of_a_freed_one_gives_another_key():
    box, keys, addresses = Box(), set(), set()
    for _ in range(100):
        box.x = None
        box.x = Tensor()
        keys.add(get_key(box))
        addresses.add(id(box.x))

    if len(addresses) == 100:
        pytest.skip("This Python does not reuse the addresses of objects")
    assert len(keys) == 100


def test_a_key_that_has_let_go_keeps_neither_its_object_nor_its_tensors():
    box = Box(x=Tensor())
    key, references = get_key(box), [weakref.ref(box), weakref.ref(box.x)]
    key.let_go()
    assert key.is_alive() and key == get_key(box) and build(key, iter([])) is box

    del box
    assert not key.is_alive() and [reference() for reference in references] == [None, None]


def test_a_callable_record_is_a_constant():
    @dataclass(eq=False)
    class Layer:
        weight: Tensor

        def __call__(self):
            pass

    layer, found = Layer(Tensor()), []
    assert build(flatten(layer, Tensor, found), iter([])) is layer and found == []


def test_a_value_whose_changes_cannot_be_seen_is_refused():
    with fails("INVALID_ARGUMENT", "type set can be neither hashed nor pickled"):
        hash(get_key([{lambda: None}]))


def test_results_are_named_by_their_paths():
    x = Tensor()
    assert list(name_tensors(get_key(x), "output")) == ["output"]

    tree = get_key((x, 1, {}, {"loss": x, "parts": [None, x]}, Frozen(x, x)))
    assert list(name_tensors(tree, "output")) == [
        "output.0", "output.3.loss", "output.3.parts.1", "output.4.x", "output.4.y"
    ]


def test_arguments_are_named_after_their_parameters():
    def function(x, /, scale, pair, *rest, mask, **options):
        pass

    x = Tensor()
    tree = get_key(((x, 2, (x, x), x, x), {"bias": {"a": x}, "mask": x}))
    assert name_arguments(function, tree) == [
        "x", "pair.0", "pair.1", "rest.0", "rest.1", "bias.a", "mask"
    ]


def test_the_arguments_of_a_function_with_no_signature_are_numbered():
    assert name_arguments(max, get_key(((Tensor(), Tensor()), {}))) == ["input.0", "input.1"]


def test_a_name_is_given_once():
    taken = {"x_"}
    assert [claim_name(name, taken) for name in ("x", "x", "y")] == ["x", "x__", "y"]
