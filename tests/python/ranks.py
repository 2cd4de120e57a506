# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the tests of communicators share."""

import contextlib
import os
import subprocess
import sys
import time

import pytest
from support import Cug, GLib, device


def generate_id():
    try:
        return Cug.Communicator.generate_id(device)
    except GLib.Error as error:
        if error.matches(Cug.cuda_error_quark(), Cug.CudaError.NOT_SUPPORTED):
            pytest.skip(error.message)
        raise


def join_alone():
    return Cug.Communicator.new(device, generate_id(), 0, 1)


def describe_rank(rank, size):
    """NCCL lets ranks share a GPU if they seem to be on several machines."""
    return {
        "RANK": str(rank), "WORLD_SIZE": str(size), "LOCAL_RANK": str(device.get_id()),
        "NCCL_HOSTID": f"rank{rank}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1",
    }


def run_ranks(size, arguments, folder, seconds):
    """Runs Python once for each rank, on one GPU. Returns each one's status and output."""
    logs = [folder / f"rank{rank}.log" for rank in range(size)]
    deadline, processes = time.monotonic() + seconds, []
    try:
        for rank, log in enumerate(logs):
            with log.open("w") as output:
                processes.append(subprocess.Popen(
                    [sys.executable, "-B", "-u", *map(str, arguments)],
                    env=os.environ | describe_rank(rank, size),
                    stdout=output,
                    stderr=subprocess.STDOUT,
                ))
        with contextlib.suppress(subprocess.TimeoutExpired):
            for process in processes:
                process.wait(deadline - time.monotonic())
    finally:
        for process in processes:
            process.kill()

    return [(process.wait(), log.read_text("utf-8")) for process, log in zip(processes, logs)]
