# SPDX-License-Identifier: LGPL-2.1-or-later
"""How each row of a saved PyTorch model is sampled and checked."""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import workloads

from side_cug import Cug
from trials import Trial
from trials_torch import Preparations, time_until_done

N_LAUNCHES = 20
THEIR_PROGRAM = [sys.executable, str(Path(__file__).with_name("first_result_torch.py"))]

Cug.keep_foreign_code()
folder = tempfile.TemporaryDirectory(prefix="cug-bench-")


class SavedModel:
    def __init__(self, name: str) -> None:
        self.workload, self.weights = workloads.make_and_weigh(name)
        self.fast, self.x = Cug.from_torch(self.workload.function), self.workload.make_input()
        self.fast(self.x)
        self.result = self.fast(self.x)
        self.path = Path(folder.name, f"{name}.cug")
        self.fast.save(self.path)

    def check(self, data: bytes) -> None:
        result = torch.frombuffer(bytearray(data), dtype=self.result.dtype).cuda()
        workloads.check_result(self.workload.function, self.x, result.view(self.result.shape))

    def save_for_pytorch(self) -> Path:
        """A traced model loads without torchvision, which is slow to import."""
        model, path = self.workload.model, self.path.with_suffix(".pt")
        if type(model).__module__.startswith("torchvision"):
            model = torch.fx.symbolic_trace(model)
        torch.save((model, self.x), path)
        return path


get_saved_model = functools.cache(SavedModel)


def first_result(name: str) -> Preparations:
    """Milliseconds from a process's start to its result, less the driver's own start."""
    saved, driver_times = get_saved_model(name), []

    def sample(program: list[str], path: Path) -> float:
        command = [*program, str(path), str(torch.cuda.current_device())]
        start = time.monotonic()
        times, _, result = subprocess.check_output(command).partition(b"\n")
        driver_time, end = map(float, times.split())
        saved.check(result)
        driver_times.append(driver_time * 1e3)
        return (end - start - driver_time) * 1e3

    def prepare_ours() -> Trial:
        trial = Trial(partial(sample, [os.environ["CUG_BENCH_FIRST_RESULT"]], saved.path))
        trial.sample()
        return trial

    def prepare_theirs() -> Trial:
        """It takes seconds, so it runs once."""
        elapsed = sample(THEIR_PROGRAM, saved.save_for_pytorch())
        return Trial(lambda: elapsed)

    return {
        "ours": prepare_ours,
        "PyTorch": prepare_theirs,
        "baseline": partial(Trial, lambda: driver_times[-1]),
    }


def launch(name: str) -> Preparations:
    """Microseconds for one of several launches, until the last is done."""
    saved, device = get_saved_model(name), Cug.Device.get_default()
    stream = Cug.Stream.from_external(torch.cuda.current_stream(), device)

    def prepare(get_graph: Callable[[], Cug.Graph]) -> Trial:
        run = get_graph().instantiate(Cug.InstantiateFlags.OPTIMIZE)
        output = run.get_port("output").get_buffer()

        def work() -> None:
            for _ in range(N_LAUNCHES):
                run.launch(stream)

        output.fill(0, stream)
        work()
        return Trial(
            lambda: time_until_done(work) * 1e6 / N_LAUNCHES,
            lambda: saved.check(output.read(stream)),
        )

    return {
        "ours": partial(prepare, partial(Cug.Graph.new_from_file, device, saved.path)),
        "baseline": partial(prepare, lambda: saved.fast.graph),
    }


def size(name: str) -> Preparations:
    """The tensors are as PyTorch counts them, so stale bytes in the file would show."""
    saved = get_saved_model(name)
    code = sum(program["size"] for program in Cug.Archive.inspect(saved.path)["programs"])
    needed = code + saved.weights + saved.x.nbytes + saved.result.nbytes
    return {
        "ours": partial(Trial, lambda: saved.path.stat().st_size / 1e6),
        "baseline": partial(Trial, lambda: needed / 1e6),
    }


TRIALS: dict[str, Callable[[str], Preparations]] = {
    "first": first_result,
    "launch": launch,
    "size": size,
}
