# SPDX-License-Identifier: LGPL-2.1-or-later
"""Collectives with PyTorch. Two processes on one GPU run this file, and report on each part."""

import faulthandler
import gc
import os
import sys
import traceback

import pytest
from ranks import generate_id, run_ranks
from support import Cug, collect, device, needs_gpu
from torch_support import check_replays, randn, torch

pytestmark = needs_gpu

SECONDS = 28
SUM = Cug.Reduction.SUM


class Rank:
    def __init__(self, store_file):
        self.rank, self.dist = int(os.environ["RANK"]), torch.distributed
        self.store = self.dist.FileStore(store_file, 2)
        self.dist.init_process_group(
            "nccl", store=self.store, rank=self.rank, world_size=2,
            device_id=torch.device("cuda", device.get_id()),
        )
        torch.manual_seed(100 + self.rank)
        self.weight = randn(32, 32) / 4

    def count_from(self, start):
        return torch.arange(start, start + 4.0, device="cuda")

    def check_replays(self, function):
        check_replays(function, lambda: (randn(8, 32) + self.rank,))

    def our_collectives_take_tensors_and_streams(self):
        if self.rank == 0:
            self.store.set("id", Cug.Communicator.generate_id(device))

        stream, other = torch.cuda.Stream(), 1 - self.rank
        group = Cug.Communicator.new(device, self.store.get("id"), self.rank, 2)
        with group, torch.cuda.stream(stream):
            mine = self.count_from(4 * self.rank)
            total, theirs, both = mine * 0, mine * 0, torch.zeros(8, device="cuda")
            group.all_reduce(mine, total, SUM, stream)
            group.all_gather(mine, both, stream)
            group.exchange(mine, other, theirs, other, stream)
            assert total.tolist() == [4, 6, 8, 10]
            assert both.tolist() == list(range(8))
            assert theirs.equal(self.count_from(4 * other))

    def pytorchs_communicator_is_wrapped(self):
        backend = self.dist.group.WORLD._get_backend(torch.device("cuda"))
        values = self.count_from(4 * self.rank)
        with Cug.Communicator.new_from_handle(device, backend._comm_ptr(), backend) as group:
            assert (group.get_rank(), group.get_size()) == (self.rank, 2)
            group.all_reduce(values, values, SUM, torch.cuda.current_stream())
            assert values.tolist() == [4, 6, 8, 10]

        collect()
        self.dist.all_reduce(values)
        assert values.tolist() == [8, 12, 16, 20]

    def reduce(self, x):
        y = x @ self.weight
        self.dist.all_reduce(y)
        return y @ self.weight

    def gather(self, x):
        both = x.new_empty(2 * len(x), 32)
        self.dist.all_gather_into_tensor(both, x @ self.weight)
        return both @ self.weight

    def gather_list(self, x):
        parts = [torch.empty_like(x), torch.empty_like(x)]
        self.dist.all_gather(parts, x @ self.weight)
        return (parts[0] - 2 * parts[1]) @ self.weight

    def overlap(self, x):
        y = x @ self.weight
        work = self.dist.all_reduce(y, async_op=True)
        meanwhile = x.tanh() @ self.weight
        work.wait()
        return (y + meanwhile) @ self.weight

    def all_reduce_replays(self):
        self.check_replays(self.reduce)

    def all_gather_into_tensor_replays(self):
        self.check_replays(self.gather)

    def all_gather_into_a_list_replays(self):
        self.check_replays(self.gather_list)

    def an_asynchronous_collective_replays(self):
        self.check_replays(self.overlap)

    def all_three_replay_in_one_function(self):
        self.check_replays(lambda x: self.overlap(self.gather(self.reduce(x))))

    def the_group_ends_once_its_graphs_are_dropped(self):
        gc.collect()
        torch.cuda.synchronize()
        collect()
        self.dist.destroy_process_group()


PARTS = [
    Rank.our_collectives_take_tensors_and_streams,
    Rank.pytorchs_communicator_is_wrapped,
    Rank.all_reduce_replays,
    Rank.all_gather_into_tensor_replays,
    Rank.all_gather_into_a_list_replays,
    Rank.an_asynchronous_collective_replays,
    Rank.all_three_replay_in_one_function,
    Rank.the_group_ends_once_its_graphs_are_dropped,
]


def run_parts(store_file):
    faulthandler.enable()
    faulthandler.dump_traceback_later(SECONDS - 8)
    print("Joining")
    rank = Rank(store_file)
    for part in PARTS:
        print("Starting", part.__name__)
        try:
            part(rank)
            torch.cuda.synchronize()
            print("Passed", part.__name__)
        except Exception:
            traceback.print_exc()


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    generate_id()
    folder = tmp_path_factory.mktemp("ranks")
    return run_ranks(2, [__file__, folder / "store"], folder, SECONDS)


@pytest.mark.parametrize("name", [part.__name__ for part in PARTS])
def test_both_ranks_pass(name, outcomes):
    if not all(f"Passed {name}\n" in output for _, output in outcomes):
        reports = [
            output.partition(f"Starting {name}\n")[2].partition("Starting ")[0] or "Not finished"
            for _, output in outcomes
        ]
        pytest.fail("\nThe other rank:\n".join(reports), pytrace=False)


def test_both_ranks_exit(outcomes):
    assert [status for status, _ in outcomes] == [0, 0], "\n".join(text for _, text in outcomes)


if __name__ == "__main__":
    run_parts(sys.argv[1])
