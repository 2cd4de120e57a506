# SPDX-License-Identifier: LGPL-2.1-or-later
"""PyTorch's side of first-result.c. Usage: first_result_torch.py FILE ORDINAL.

The file is torch.save()'s, of a whole model and its input, so nothing is built or initialised.
"""

import ctypes
import sys
import time
from pathlib import Path


def start_driver(ordinal: int) -> float:
    start = time.monotonic()
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), ordinal):
        sys.exit("The driver did not start")
    return time.monotonic() - start


def main() -> None:
    path, ordinal = sys.argv[1], int(sys.argv[2])
    driver_time = start_driver(ordinal)

    sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))  # the model's classes
    import torch

    import graphed_torch

    torch.cuda.set_device(ordinal)
    torch.set_grad_enabled(False)
    model, x = torch.load(path, mmap=True, weights_only=False)
    graphed_torch.warm_up(model, x)
    result = graphed_torch.capture(model, x)(x).cpu()

    print(driver_time, time.monotonic(), flush=True)
    sys.stdout.buffer.write(result.view(torch.uint8).numpy().tobytes())


if __name__ == "__main__":
    main()
