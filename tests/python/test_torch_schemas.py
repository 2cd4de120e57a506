# SPDX-License-Identifier: LGPL-2.1-or-later
"""What from_torch() reads from an operator's schema."""

import operator
from types import SimpleNamespace

import pytest
from support import Cug

from gi.overrides._cug_torch_schemas import Slot, list_items, read_traits

Flags = Cug.OperatorFlags
PRODUCT = Flags.EXHAUSTIVE | Flags.SCRATCH
ALIASED, WRITTEN = SimpleNamespace(is_write=False), SimpleNamespace(is_write=True)


def argument(name, kind="Tensor", alias=None):
    return SimpleNamespace(name=name, type=kind, alias_info=alias)


def read(name, *arguments, returns=(None,), tags=()):
    results = [argument("", alias=alias) for alias in returns]
    return read_traits(SimpleNamespace(name=name, arguments=arguments, returns=results), tags)


def list_written(traits):
    return [slot.name for slot in traits.slots if slot.is_written]


def test_slots_are_the_parameters_that_can_hold_tensors():
    traits = read(
        "aten::example",
        argument("self", alias=WRITTEN),
        argument("dim", "int"),
        argument("indices", "List[Optional[Tensor]]", ALIASED),
        argument("mode", "str"),
        argument("alpha", "number"),
    )
    assert traits.name == "aten.example" and traits.is_known
    assert traits.slots == [Slot(0, "self", True), Slot(2, "indices", False), (4, "alpha", False)]


def test_running_statistics_are_written_although_no_schema_says_so():
    names = "input", "weight", "running_mean", "running_var"
    traits = read("aten::native_batch_norm", *map(argument, names))
    assert list_written(traits) == ["running_mean", "running_var"]


def test_another_librarys_operator_is_taken_to_write_everything():
    traits = read("theirs::view", argument("x", alias=ALIASED), argument("y"), returns=[ALIASED])
    assert list_written(traits) == ["x", "y"]
    assert not traits.is_known and not traits.is_view


@pytest.mark.parametrize("name, given, returns, is_view", [
    ("aten::t", ALIASED, [ALIASED], True),
    ("aten::neg", None, [None], False),
    ("aten::neg_", WRITTEN, [WRITTEN], False),
    ("aten::view_and_copy", ALIASED, [ALIASED, None], False),
    ("aten::nothing", ALIASED, [], False),
    ("aten::lift_fresh", ALIASED, [ALIASED], False),
])
def test_a_view_returns_only_aliases_and_writes_nothing(name, given, returns, is_view):
    assert read(name, argument("self", alias=given), returns=returns).is_view == is_view


@pytest.mark.parametrize("names, flags", [
    ("aten::mm aten::addmm_ aten::_scaled_mm aten::mv aten::vdot", PRODUCT),
    ("aten::bmm aten::addbmm aten::baddbmm aten::baddbmm_", PRODUCT),
    ("aten::add aten::cummax aten::mvlgamma aten::convolution", Flags.EXHAUSTIVE),
    ("c10d::allreduce_ _c10d_functional::all_reduce symm_mem::one_shot_all_reduce", Flags.OPAQUE),
    ("theirs::mm aten_like::mm", Flags.NONE),
], ids=["products", "batched products", "PyTorch's others", "collectives", "other libraries"])
def test_products_collectives_and_other_libraries_have_their_flags(names, flags):
    for name in names.split():
        assert read(name).flags == flags, name


def test_only_pytorchs_plain_kernels_are_self_contained():
    contained = Flags.EXHAUSTIVE | Flags.SELF_CONTAINED
    assert read("aten::cat").flags == read("aten::add", tags=["pointwise"]).flags == contained
    assert read("theirs::add", tags=["pointwise"]).flags == Flags.NONE


@pytest.mark.parametrize("tag, expected", [
    ("pointwise", (False, False, False)),
    ("nondeterministic_seeded", (True, False, False)),
    ("data_dependent_output", (False, True, False)),
    ("dynamic_output_shape", (False, False, True)),
])
def test_tags_tell_of_random_numbers_and_of_waits(tag, expected):
    traits = read("aten::example", tags=["core", tag])
    assert (traits.draws, traits.reads_on_host, traits.has_dynamic_shape) == expected


def test_an_argument_is_found_by_position_or_by_keyword():
    get = read("aten::example", argument("self"), argument("p", "float")).get_argument
    assert get("p", ("x", 0.5), {}) == get("p", ("x",), {"p": 0.5}) == 0.5
    assert get("p", ("x",), {}) is get("generator", ("x", 0.5), {}) is None


@pytest.mark.parametrize("overload, read_only, written, truths", [
    ("add.Tensor", "self other alpha", "", ""),
    ("add.out", "self other alpha", "out", ""),
    ("index_put_.default", "indices values", "self", ""),
    ("_foreach_mul_.List", "other", "self", ""),
    ("native_batch_norm.default", "input weight bias", "running_mean running_var", ""),
    ("transpose.int", "self", "", "is_view"),
    ("split.Tensor", "self", "", "is_view"),
    ("lift_fresh.default", "self", "", ""),
    ("native_dropout.default", "input", "", "draws"),
    ("_local_scalar_dense.default", "self", "", "reads_on_host"),
    ("nonzero.default", "self", "", "has_dynamic_shape"),
])
def test_pytorchs_own_schemas_are_read(overload, read_only, written, truths):
    op = operator.attrgetter(overload)(pytest.importorskip("torch").ops.aten)
    traits = read_traits(op._schema, [tag.name for tag in op.tags])
    assert [slot.name for slot in traits.slots if not slot.is_written] == read_only.split()
    assert list_written(traits) == written.split()

    questions = "is_view", "draws", "reads_on_host", "has_dynamic_shape"
    assert [name for name in questions if getattr(traits, name)] == truths.split()


def test_nested_lists_of_tensors_are_opened():
    assert list_items(([["a", "b"], ["c"]], "work")) == ["a", "b", "c", "work"]
    assert list(list_items("a")) == ["a"]
