# SPDX-License-Identifier: LGPL-2.1-or-later
"""How from_torch() reads the lifetimes of blocks from the history of PyTorch's allocator."""

import dataclasses
import random

import pytest
import support  # noqa: F401 (it loads the override)

from gi.overrides._cug_torch_blocks import Block, list_blocks

PREFIX, STREAM = "cug 1:", 7


class Allocator:
    """Keeps a history and a snapshot as PyTorch does. A phase may be other code's metadata."""

    def __init__(self):
        self.events, self.sizes = [], {}

    def note(self, action, address, size, phase):
        metadata = phase if isinstance(phase, str) else f"{PREFIX}{phase}"
        self.events.append(
            dict(action=action, addr=address, size=size, stream=STREAM, user_metadata=metadata)
        )

    def allocate(self, address, size, phase):
        self.sizes[address] = size
        self.note("alloc", address, size, phase)

    def free(self, address, phase):
        size = self.sizes.pop(address)
        self.note("free_requested", address, size, phase)
        self.note("free_completed", address, size, phase)

    def list_blocks(self):
        entries = [
            dict(address=address, size=512, requested_size=size, state="active_allocated")
            for address, size in self.sizes.items()
        ]
        entries += [
            dict(address=address, size=512, requested_size=4, state=state)
            for address, state in ((1 << 20, "inactive"), (1 << 21, "active_pending_free"))
        ]
        return list_blocks(self.events, [dict(stream=STREAM, blocks=entries)], PREFIX)


@pytest.fixture
def allocator():
    return Allocator()


def test_an_address_that_is_handed_out_twice_is_two_blocks(allocator):
    allocator.allocate(512, 16, 0)
    allocator.free(512, 2)
    allocator.allocate(512, 32, 13)
    assert allocator.list_blocks() == [Block(512, 16, STREAM, 0, 2), Block(512, 32, STREAM, 13)]


def test_a_block_from_before_has_no_birth(allocator):
    allocator.sizes = {512: 16, 1024: 32}
    allocator.free(512, 0)
    assert allocator.list_blocks() == [Block(512, 16, STREAM, died=0), Block(1024, 32, STREAM)]


@pytest.mark.parametrize("other", ["", "the user's", "cug 11:3"])
def test_other_codes_blocks_count_only_while_they_live(allocator, other):
    allocator.allocate(512, 16, other)
    allocator.allocate(1024, 32, other)
    allocator.free(512, other)
    assert allocator.list_blocks() == [Block(1024, 32, STREAM)]


def test_a_block_that_another_thread_frees_lasts_to_the_end(allocator):
    allocator.allocate(512, 16, 1)
    allocator.free(512, "")
    assert allocator.list_blocks() == [Block(512, 16, STREAM, 1)]


def test_empty_blocks_are_left_out(allocator):
    allocator.allocate(512, 0, 1)
    allocator.allocate(1024, 1, 1)
    assert allocator.list_blocks() == [Block(1024, 1, STREAM, 1)]


@pytest.mark.parametrize("seed", range(10))
def test_a_random_history_gives_back_its_lifetimes(allocator, seed):
    chance = random.Random(seed)
    expected = [Block(address, 8, STREAM) for address in (512, 1024, 1536)]
    alive = {block.address: block for block in expected}
    allocator.sizes = dict.fromkeys(alive, 8)

    for phase in sorted(chance.choices(range(40), k=100)):
        address = 512 * chance.randint(1, 8)
        if address in alive:
            alive.pop(address).died = phase
            allocator.free(address, phase)
        else:
            alive[address] = Block(address, chance.randint(1, 512), STREAM, phase)
            expected.append(alive[address])
            allocator.allocate(address, alive[address].size, phase)

    def order(block):
        return repr(dataclasses.astuple(block))

    assert sorted(allocator.list_blocks(), key=order) == sorted(expected, key=order)
