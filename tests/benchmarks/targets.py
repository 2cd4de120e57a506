# SPDX-License-Identifier: LGPL-2.1-or-later
"""The rows that the bindings measure, and Python's targets. A row shares its name with C's."""

from dataclasses import dataclass

from results import Figure, Result


@dataclass(frozen=True)
class Target:
    """Ours must take at most the rival's time / speedup + margin, or with no rival the margin."""

    text: str
    rival: str
    speedup: float = 1
    margin: float = 0


@dataclass(frozen=True)
class Row:
    key: str
    name: str
    targets: tuple[Target, ...]
    unit: str = "us"
    repeats: int = 101
    in_javascript: bool = True
    baseline_name: str = ""  # Otherwise the baseline is C's raw driver, if C has the row.


def outrun(peer: str, speedup: float = 1) -> Target:
    return Target(f"{speedup:g}x {peer}" if speedup > 1 else f"beat {peer}", peer, speedup)


def transfer(key: str) -> Row:
    level = Target("at most 1.05x", "baseline", 1 / 1.05)
    return Row(key, f"NumPy: {key} 64 MiB", (level,), "ms", 11, False, f"{key}_data")


def tensors(key: str, case: str, *targets: Target) -> Row:
    name = f"launch with 2 tensors, {case}, beside Triton"
    return Row(key, name, targets, "us", 51, False, "raw driver")


TENSORS = (Target("at most 2x", "baseline", 1 / 2), Target("2x Triton", "PyTorch", 2))
NEAR_RAW = Target("at most +0.6", "baseline", margin=0.6)
CALL = (NEAR_RAW, outrun("cuda.core"), outrun("CuPy"))
ROWS = [
    Row("launch", "kernel launch", CALL),
    tensors("tensors", "PyTorch's stream", *TENSORS),
    tensors("tensors-apart", "our stream", *TENSORS),
    tensors("tensors-new", "both new", Target("beat Triton", "PyTorch")),
    Row("fill", "fill 1 KiB", CALL),
    Row("copy", "copy 1 KiB", CALL),
    Row("record", "event record", CALL),
    Row("replay-1", "graph launch, 1 node", CALL),
    Row("replay-100", "graph launch, 100 nodes", CALL, repeats=51),
    Row("replay-captured", "graph launch, 100 nodes, captured", CALL[1:], "us", 51, False),
    Row("update", "update one argument", (NEAR_RAW, outrun("cuda.core", 5)), repeats=51),
    Row("allocate", "allocate and release 1 MiB",
        (outrun("cuda.core", 2), Target("level with CuPy", "CuPy"))),
    Row("build", "1000 nodes: build and instantiate", (outrun("cuda.core"),), "ms", 11),
    Row("capture", "1000 nodes: capture and instantiate", (outrun("cuda.core"),), "ms", 11),
    transfer("write"),
    transfer("read"),
    Row("ports", "dataflow: set 2 ports, launch", (Target("at most +2", "baseline", margin=2),),
        in_javascript=False),
]
NETWORK = Row(
    "network",
    "network pass, fused, beside torch.compile",
    (outrun("PyTorch", 8),),
    repeats=21,
    in_javascript=False,
)


def judge(result: Result, targets: tuple[Target, ...]) -> str:
    """A target is met only if every rival that it names was measured."""
    if "ours" not in result.figures:
        return ""

    missed, absent = [], []
    for target in targets:
        rival = result.figures.get(target.rival) if target.rival else Figure(0, 0)
        if rival is None:
            absent.append(target.rival)
        elif result.figures["ours"].median > rival.median / target.speedup + target.margin:
            missed.append(target.rival or target.text)

    if missed:
        return "missed: " + ", ".join(missed)
    return "open: no " + ", ".join(absent) if absent else "met"
