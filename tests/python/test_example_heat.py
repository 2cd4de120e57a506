# SPDX-License-Identifier: LGPL-2.1-or-later
"""The heat equation over several ranks, each of which checks its rows against one rank's."""

import os
import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from ranks import generate_id, run_ranks
from support import on_gpu, run_python

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "python"
COMMAND = EXAMPLES / "heat_ranks.py", "--steps=5"

rendezvous = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "rendezvous.py")))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_ranks_agree_with_one(size, tmp_path):
    if on_gpu:
        generate_id()
        outcomes = run_ranks(size, [*COMMAND, "--id-file", tmp_path / "id"], tmp_path, 40)
    else:
        result = run_python(*COMMAND, f"--ranks={size}")
        outcomes = [(result.returncode, result.stdout + result.stderr)]

    output = "".join(text for _, text in outcomes)
    assert {status for status, _ in outcomes} == {0}, output
    ranks, rows, residuals = zip(*re.findall(r"Rank (\d) of \d: (\d+) rows .* (\S+)\n", output))
    assert list(map(int, ranks)) == list(range(size)) and sum(map(int, rows)) == 128
    assert len(set(residuals)) == 1 and 0 < float(residuals[0]) < 1


@pytest.mark.parametrize("variables, place", [
    ("", (0, 1, 0)),
    ("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=1", (5, 8, 1)),
    ("PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1", (5, 8, 1)),
    ("SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1", (5, 8, 1)),
    ("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_LOCALID=0", (0, 1, 0)),
    ("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0 RANK=5 WORLD_SIZE=8 LOCAL_RANK=1",
     (5, 8, 1)),
    ("SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1 PMI_RANK=5 PMI_SIZE=8", (5, 8, 1)),
], ids=["none", "Open MPI", "MPICH", "srun", "a batch script", "torchrun under srun", "srun's PMI"])
def test_the_launcher_gives_the_place(variables, place, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(pair.split("=") for pair in variables.split()))
    assert rendezvous.find_place() == place


@pytest.mark.parametrize("variables", [
    "RANK=2, WORLD_SIZE=2, LOCAL_RANK=0",
    "RANK=-1, WORLD_SIZE=2, LOCAL_RANK=0",
    "RANK=0, WORLD_SIZE=two, LOCAL_RANK=0",
    "RANK=1, WORLD_SIZE=2",
])
def test_a_place_that_makes_no_sense_is_refused(variables, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(pair.split("=") for pair in variables.split(", ")))
    with pytest.raises(SystemExit, match=variables):
        rendezvous.find_place()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(SystemExit, match="Cannot write .*absent/id.1.request: No such"):
        rendezvous.fetch_id(tmp_path / "absent" / "id", 1)


@pytest.mark.parametrize("first", [0, 1])
def test_an_earlier_runs_files_are_not_believed(first, tmp_path):
    stem, token = tmp_path / "id", bytes(rendezvous.TOKEN_SIZE)
    request, answer = rendezvous.name_files(stem, 1)
    request.write_bytes(token)
    answer.write_bytes(token + b"old")
    calls = [(rendezvous.hand_out_id, stem, b"new", 2), (rendezvous.fetch_id, stem, 1)]

    with ThreadPoolExecutor(2) as threads:
        results = {first: threads.submit(*calls[first])}
        next(text for text in rendezvous.watch((answer, request)[first])
             if text not in (token, token + b"old"))
        results[1 - first] = threads.submit(*calls[1 - first])

    assert (results[0].result(), results[1].result()) == (None, b"new")
    assert list(tmp_path.iterdir()) == []
