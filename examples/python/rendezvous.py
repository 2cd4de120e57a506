# SPDX-License-Identifier: LGPL-2.1-or-later
"""How a process learns its rank from its launcher, and its group's id from rank 0."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Iterator, NamedTuple

# The variables for the rank, the size and the local rank. A launcher may run under a later one.
LAUNCHERS = {
    "torchrun": ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    "Open MPI": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    "MPICH": ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
    "srun": ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
}
PATIENCE_SECONDS = 120
TOKEN_SIZE = 16


class Place(NamedTuple):
    rank: int = 0
    size: int = 1
    local_rank: int = 0  # among the ranks of this machine


def read_place(names: tuple[str, ...]) -> Place:
    texts = [os.environ.get(name, "") for name in names]
    if all(map(str.isdecimal, texts)):
        place = Place(*map(int, texts))
        if place.rank < place.size:
            return place

    settings = ", ".join(f"{name}={text}" for name, text in zip(names, texts))
    raise SystemExit(f"Expected a rank below the size, the size and a local rank, not {settings}")


def find_place() -> Place:
    """A launcher may copy another's variables for the rank and the size, so a whole set wins."""
    launchers = [names for names in LAUNCHERS.values() if os.environ.keys() >= set(names[:2])]
    if not launchers:
        return Place()
    return read_place(max(launchers, key=lambda names: names[2] in os.environ))


# A file that an earlier run has left must not be taken for this run's. So each rank asks with a
# random token, and takes only an answer that repeats it.
def name_files(stem: Path, rank: int) -> tuple[Path, Path]:
    return Path(f"{stem}.{rank}.request"), Path(f"{stem}.{rank}.answer")


def write_atomically(file: Path, contents: bytes) -> None:
    draft = Path(f"{file}.draft")
    try:
        draft.write_bytes(contents)
        draft.replace(file)
    except OSError as error:
        raise SystemExit(f"Cannot write {file}: {error.strerror}") from error


def read_if_present(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""


def watch(file: Path) -> Iterator[bytes]:
    """Yields the contents again and again, for as long as a rank may take to start."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield read_if_present(file)
        time.sleep(0.01)
    raise SystemExit(f"Gave up waiting at {file}: do all ranks run, and see that folder?")


def hand_out_id(stem: Path, group_id: bytes, size: int) -> None:
    """Returns when each other rank has taken the id, which it shows by removing its request."""
    for rank in range(1, size):
        request, answer = name_files(stem, rank)
        answered = b""
        for token in watch(request):
            if answered and not token:
                break
            if token != answered:
                write_atomically(answer, token + group_id)
                answered = token


def fetch_id(stem: Path, rank: int) -> bytes:
    request, answer = name_files(stem, rank)
    token = os.urandom(TOKEN_SIZE)
    write_atomically(request, token)
    reply = next(contents for contents in watch(answer) if contents.startswith(token))
    answer.unlink()
    request.unlink()
    return reply[TOKEN_SIZE:]
