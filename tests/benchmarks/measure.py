# SPDX-License-Identifier: LGPL-2.1-or-later
"""Samples Python rows for compare.py. Usage: measure.py BENCH-RAW.SO KEY:REPEATS...

With --alone in place of the module, only our side is measured.
Each line of output is a JSON object: a side's samples for a row, or its error, or its version.
"""

import gc
import importlib
import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from side import Side
from side_cug import FromC, Ours
from side_raw import Raw
from targets import ROWS
from trial_network import network
from trial_ports import feed_ports
from trial_tensors import can_launch_tensors, launch_tensors
from trials import TRIALS, Trial

Sides = dict[str, Side]

# Each peer's package, and the module that drives it.
PEERS = {
    "cuda.core": ("cuda.core", "side_cuda_core"),
    "CuPy": ("cupy", "side_cupy"),
    "PyTorch": ("torch", "side_torch"),
}


def report(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


@contextmanager
def reporting_failure(key: str, side: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # PyTorch raises NotImplementedError too, but with a message.
        if isinstance(error, NotImplementedError) and not error.args:
            return
        traceback.print_exc()
        report(key=key, side=side, error=f"{type(error).__name__}: {error}".splitlines()[0])


def open_peers(names: list[str], ordinal: int) -> Sides:
    peers = {}
    for name in names:
        package, module = PEERS[name]
        with reporting_failure("", name):
            try:
                peer = importlib.import_module(module).Peer(ordinal)
            except ImportError as error:
                if error.name in (package, package.split(".")[0]):
                    continue
                raise
            peers[name] = peer
            report(side=name, version=str(peer.version))
    return peers


def prepare(key: str, side: Side) -> Trial:
    if key == "ports":
        return side.prepare_feed() if isinstance(side, Raw) else feed_ports(side)
    if key.startswith("tensors"):
        return side.prepare("kernel launch") if isinstance(side, Raw) else launch_tensors(key, side)
    if isinstance(side, Raw):
        return side.prepare(next((row.name for row in ROWS if row.key == key), ""))
    return network(side) if key == "network" else TRIALS[key](side)


def measure(key: str, repeats: int, sides: Sides) -> None:
    trials: dict[str, Trial] = {}
    for name, side in sides.items():
        with reporting_failure(key, name):
            trial = prepare(key, side)
            trial.sample()
            trials[name] = trial
    sample_in_turns(key, repeats, trials)


def sample_in_turns(key: str, repeats: int, trials: dict[str, Trial]) -> None:
    samples: dict[str, list[float]] = {name: [] for name in trials}
    for turn in range(repeats):
        # The order rotates and reverses, so that no side always follows the same other.
        names = [name for name in trials if len(samples[name]) == turn]
        first = turn // 2 % max(len(names), 1)
        for name in (names[first:] + names[:first])[:: -1 if turn % 2 else 1]:
            with reporting_failure(key, name):
                samples[name].append(trials[name].sample())

    for name, trial in trials.items():
        if len(samples[name]) == repeats:
            with reporting_failure(key, name):
                trial.check()
                report(key=key, side=name, samples=samples[name])


def main() -> None:
    rows = {key: int(repeats) for key, repeats in (word.split(":") for word in sys.argv[2:])}
    ours = Ours()
    raw = None if sys.argv[1] == "--alone" else Raw(sys.argv[1])
    report(device=ours.device.get_name(), on_gpu=ours.on_gpu)
    sides: Sides = {"ours": ours}
    if ours.on_gpu and raw is not None:
        names = ["PyTorch"] if "network" in rows else list(PEERS)
        sides |= open_peers(names, ours.device.get_id())

    # A collection would fall on whichever side happened to be running.
    gc.freeze()
    for key, repeats in rows.items():
        if key.startswith("tensors") and not can_launch_tensors(ours):
            report(key=key, absent="A launch with tensors needs a GPU and PyTorch")
            continue

        baseline = FromC(ours) if key in ("write", "read") else raw
        if key != "network":
            gc.disable()
        measure(key, repeats, sides if raw is None else sides | {"baseline": baseline})
        gc.enable()
        gc.collect()


if __name__ == "__main__":
    main()
