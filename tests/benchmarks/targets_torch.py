# SPDX-License-Identifier: LGPL-2.1-or-later
"""The rows of from_torch(), and their targets. A key is a kind of trial and its workload."""

from targets import Row, Target, outrun

LEVEL = Target("at most 1.02x PyTorch", "PyTorch", 1 / 1.02)
SPEEDUPS = {"pinn": 2, "inception": 1.6, "llama": 1.15, "gradients": 1.1}
OTHERS = ["resnet18", "attention", "product", "fft", "mobilenet", "swin", "bert"]
PLAIN = "plain"  # The word that asks for the rows which take minutes to compile.


def make_row(key: str, name: str, targets: tuple[Target, ...], **fields) -> Row:
    return Row(key, f"from_torch: {name}", targets, **{"repeats": 15} | fields)


def call(workload: str, target: Target, **fields) -> Row:
    return make_row(f"call/{workload}", f"{workload}, beside torch.cuda.graph", (target,), **fields)


def temporaries(workload: str) -> Row:
    target = Target("at most 1.25x", "baseline", 1 / 1.25)
    return make_row(
        f"temporaries/{workload}", f"temporaries of {workload}", (target,),
        unit="MB", repeats=1, baseline_name="alive at once",
    )


QUICK_ROWS = [
    *(call(workload, outrun("PyTorch", speedup)) for workload, speedup in SPEEDUPS.items()),
    *(call(workload, LEVEL) for workload in OTHERS),
    *map(temporaries, ["pinn", "inception", "resnet18", "attention", "gradients"]),
    make_row(
        "capture/llama", "the capturing call, 1200 nodes",
        (Target("at most 3x PyTorch", "PyTorch", 1 / 3),), unit="ms", repeats=5,
    ),
    make_row(
        "memory/resnet18", "device memory for 4 batch sizes",
        (Target("level with PyTorch", "PyTorch"),), unit="MB", repeats=1,
    ),
]
COMPILED_ROWS = [
    call("compiled", LEVEL, baseline_name="torch.compile"),
    make_row("device/compiled", "device time, beside reduce-overhead", (outrun("PyTorch"),)),
    make_row("host/compiled", "host time, beside reduce-overhead", (outrun("PyTorch"),)),
]
PLAIN_ROWS = [
    make_row(
        f"plain/{workload}", f"{workload}, beside {PLAIN} torch.compile", (),
        baseline_name="torch.compile",
    )
    for workload in ["resnet18", "attention", "llama"]
]


def list_file_rows(workload: str) -> list[Row]:
    return [
        Row(
            f"first/{workload}", f"file: {workload}, from start to result",
            (outrun("PyTorch", 10), Target("under 300", "", margin=300)),
            unit="ms", repeats=3, baseline_name="driver's start",
        ),
        Row(
            f"launch/{workload}", f"file: {workload}, launch",
            (Target("at most 1.02x", "baseline", 1 / 1.02),),
            repeats=15, baseline_name="saved graph",
        ),
        Row(
            f"size/{workload}", f"file: {workload}, size",
            (Target("at most 1.05x", "baseline", 1 / 1.05),),
            unit="MB", repeats=1, baseline_name="code and tensors",
        ),
    ]


FILE_ROWS = [*list_file_rows("resnet18"), *list_file_rows("llama")]
PROFILE_ROWS = [
    Row(
        "profile/llama", "profile: llama", (Target("at most 1.25x", "baseline", 1 / 1.25),),
        repeats=15, baseline_name="unprofiled",
    ),
    Row(
        "afterwards/llama", "profile: llama, afterwards",
        (Target("at most 1.02x", "baseline", 1 / 1.02),), repeats=15, baseline_name="before",
    ),
]
