# SPDX-License-Identifier: LGPL-2.1-or-later
"""Samples the rows of from_torch() for compare.py. Usage: measure_torch.py TRIALS KEY:REPEATS...

TRIALS is the module that has them. This prints what measure.py does, and which rows this host
cannot measure.
"""

import gc
import importlib
import sys
from importlib.util import find_spec
from pathlib import Path

from measure import report, reporting_failure, sample_in_turns
from side_cug import Cug

# The workloads are those of the tests.
sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))


def measure_rows(module: str, rows: dict[str, int], device: Cug.Device) -> None:
    import torch
    import workloads

    kinds = importlib.import_module(module).TRIALS
    report(side="PyTorch", version=str(torch.__version__))
    torch.cuda.set_device(device.get_id())
    for key, repeats in rows.items():
        kind, workload = key.split("/")
        trials = {}
        with reporting_failure(key, "ours"):
            try:
                preparations = kinds[kind](workload)
            except workloads.MissingPackage as reason:
                report(key=key, absent=str(reason))
                continue

            for side, prepare in preparations.items():
                with reporting_failure(key, side):
                    trials[side] = prepare()

        # A collection would fall on whichever side happened to be running.
        gc.disable()
        sample_in_turns(key, repeats, trials)
        gc.enable()


def main() -> None:
    rows = {key: int(repeats) for key, repeats in (word.split(":") for word in sys.argv[2:])}
    device = Cug.Device.get_default()
    on_gpu = device.get_kind() == Cug.DeviceKind.CUDA
    report(device=device.get_name(), on_gpu=on_gpu)
    if on_gpu and find_spec("torch") is not None:
        measure_rows(sys.argv[1], rows, device)
    else:
        for key in rows:
            report(key=key, absent="The rows of from_torch need a GPU and PyTorch")


if __name__ == "__main__":
    main()
