# SPDX-License-Identifier: LGPL-2.1-or-later
"""How from_torch() finds the tensors that share bytes, beside a model that lists every byte."""

import itertools
import random

import pytest
import support  # noqa: F401 (it loads the override)

from gi.overrides._cug_torch_spans import Group, SpanSet, group_spans, measure_span


@pytest.fixture(params=range(5))
def chance(request):
    return random.Random(request.param)


def draw_spans(chance):
    """They are crowded, so that many touch, nest, start together or are empty."""
    return [(chance.randrange(40), chance.randrange(9)) for _ in range(chance.randrange(9))]


def list_bytes(spans):
    return {byte for start, size in spans for byte in range(start, start + size)}


def group(spans):
    return group_spans([start for start, _ in spans], [size for _, size in spans])


def group_by_bytes(spans):
    """Gives each set of members with its bytes."""
    groups = {}
    for index, span in enumerate(spans):
        members, covered = frozenset([index]), list_bytes([span])
        for other in [other for other in groups if groups[other] & covered]:
            members, covered = members | other, covered | groups.pop(other)
        if covered:
            groups[members] = covered
    return groups


def test_a_span_ends_after_the_farthest_element(chance):
    for _ in range(200):
        shape = tuple(chance.randrange(4) for _ in range(chance.randrange(4)))
        strides, size = tuple(chance.randrange(7) for _ in shape), chance.choice([1, 2, 16])
        ends = [
            size * (1 + sum(step * stride for step, stride in zip(index, strides)))
            for index in itertools.product(*map(range, shape))
        ]
        assert measure_span(shape, strides, size) == max(ends, default=0), (shape, strides)


def test_spans_that_only_touch_are_apart_until_a_third_joins_them():
    assert group([(8, 8), (0, 8)]) == (Group((0,), (0,), 8), Group((1,), (0,), 8))
    assert group([(8, 8), (0, 8), (7, 2)]) == (Group((1, 2, 0), (0, 7, 8), 16),)


def test_groups_are_the_spans_that_share_bytes(chance):
    for _ in range(500):
        spans = draw_spans(chance)
        groups, expected = group(spans), group_by_bytes(spans)
        assert sorted(sorted(found.members) for found in groups) == sorted(map(sorted, expected))

        for members, offsets, size in groups:
            covered = expected[frozenset(members)]
            assert (offsets[0], size) == (0, len(covered)), spans
            assert list(offsets) == [spans[member][0] - min(covered) for member in members], spans


def test_groups_that_move_give_the_same_key(chance):
    for _ in range(500):
        spans = draw_spans(chance)
        moved, groups = list(spans), group_by_bytes(spans)
        for members, place in zip(groups, chance.sample(range(100), len(groups))):
            for member in members:
                moved[member] = spans[member][0] + 1000 * place, spans[member][1]
        assert group(moved) == group(spans), (spans, moved)


def test_a_set_overlaps_what_shares_a_byte_with_it(chance):
    for _ in range(100):
        spans = draw_spans(chance)
        found, covered = SpanSet(iter(spans)), list_bytes(spans)
        for span in itertools.product(range(50), range(5)):
            assert found.overlaps(*span) == bool(covered & list_bytes([span])), (spans, span)
