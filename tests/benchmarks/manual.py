# SPDX-License-Identifier: LGPL-2.1-or-later
"""Which rows of the benchmark the README and the manual show, and in what words."""

from results import PEERS
from tables import Cell, Line, Ratio, Table

MODELS = {
    "pinn": "A physics-informed network, with gradients",
    "inception": "Inception v3",
    "fft": "The spectrum of a matrix",
    "product": "One matrix product",
    "llama": "A Llama of 1,200 kernels",
    "swin": "Swin-T",
    "gradients": "A small transformer, with gradients",
    "resnet18": "ResNet-18",
    "bert": "BERT",
    "mobilenet": "MobileNet v3",
    "attention": "A transformer encoder",
}
CALLS = {
    "kernel launch": "Launch a kernel",
    "fill 1 KiB": "Fill 1 KiB",
    "copy 1 KiB": "Copy 1 KiB",
    "event record": "Record an event",
    "graph launch, 1 node": "Launch a graph of 1 node",
    "graph launch, 100 nodes": "Launch a graph of 100 nodes",
    "update one argument": "Update one argument",
    "allocate and release 1 MiB": "Allocate and release 1 MiB",
}
CAPTURED = {"graph launch, 100 nodes, captured": "Launch a captured graph of 100 nodes"}
PORTS = {"dataflow: set 2 ports, launch": "Set two ports and launch"}
THOUSAND_NODES = {
    "1000 nodes: build and instantiate": "Build and instantiate 1,000 nodes",
    "1000 nodes: capture and instantiate": "Capture and instantiate 1,000 nodes",
}


def list_sides(label: str, row: str, language: str, *rivals: str) -> Line:
    return [label, *(Cell(row, language, side) for side in ("ours", *rivals))]


def compare(label: str, row: str, language: str = "C", rival: str = "baseline") -> Line:
    ours, theirs = Cell(row, language), Cell(row, language, rival)
    return [label, ours, theirs, Ratio(theirs, ours)]


def compare_with_torch(label: str, row: str) -> Line:
    return compare(label, row, "Python", "PyTorch")


def compare_model(model: str, label: str = "") -> Line:
    row = f"from_torch: {model}, beside torch.cuda.graph"
    return compare_with_torch(label or MODELS[model], row)


def set_beside(label: str, row: str, language: str, baseline: str) -> Line:
    """For a table whose lines have different baselines, which each must name."""
    return [*list_sides(label, row, language, "baseline"), baseline]


def compare_first_result(model: str) -> Line:
    row = f"file: {model}, from start to result"
    return [*compare_with_torch(MODELS[model], row), Cell(row, "Python", "baseline")]


def list_saved_model(model: str, name: str) -> list[Line]:
    row = f"file: {model}"
    return [
        set_beside(f"Launch {name}", f"{row}, launch", "Python", "The graph that was saved"),
        set_beside(f"The file of {name}", f"{row}, size", "Python", "Its binaries and tensors"),
    ]


def list_growth(label: str, shape: str) -> list[Line]:
    row = f"growth: {shape}"
    return [
        list_sides(f"`PARALLEL`: {label}", f"{row}, time", "C", "baseline"),
        list_sides("… in the driver", f"{row}, time in cuGraphInstantiate", "C", "baseline"),
        list_sides("… the heap's peak", f"{row}, memory", "C", "baseline"),
    ]


README = {
    "headline": Table(
        ["", "libcugraph", "PyTorch", "Speed-up"],
        [
            *map(compare_model, ["pinn", "inception", "llama", "resnet18", "attention"]),
            compare_with_torch(
                "A saved ResNet-18, from a new process to its result",
                "file: resnet18, from start to result",
            ),
        ],
        shows_spread=False,
    ),
}

WORKLOADS = {
    "models": Table(
        ["Model", "`from_torch`", "`torch.cuda.graph`", "Speed-up"],
        [compare_model(model) for model in MODELS],
    ),
    "model-costs": Table(
        ["", "`from_torch`", "`torch.cuda.graph`", "Ratio"],
        [
            compare_with_torch(
                "The call that captures the Llama", "from_torch: the capturing call, 1200 nodes"
            ),
            compare_with_torch(
                "Device memory for ResNet-18 at four batch sizes",
                "from_torch: device memory for 4 batch sizes",
            ),
        ],
    ),
    "model-temporaries": Table(
        ["Model", "Our workspace", "Eager's peak"],
        [
            list_sides(MODELS[model], f"from_torch: temporaries of {model}", "Python", "baseline")
            for model in ["pinn", "inception", "gradients", "resnet18", "attention"]
        ],
    ),
    "compiled": Table(
        ["Compiled, and then", "`from_torch`", "PyTorch", "Speed-up"],
        [
            compare_model("compiled", "A call, beside `torch.cuda.graph`"),
            compare(
                "A call, beside no graph", "from_torch: compiled, beside torch.cuda.graph", "Python"
            ),
            compare_with_torch(
                "The device's time, beside `reduce-overhead`",
                "from_torch: device time, beside reduce-overhead",
            ),
            compare_with_torch(
                "The host's time, beside `reduce-overhead`",
                "from_torch: host time, beside reduce-overhead",
            ),
        ],
    ),
    "plain": Table(
        ["Model", "`from_torch`", "`torch.cuda.graph`", "`torch.compile`"],
        [
            list_sides(
                MODELS[model], f"from_torch: {model}, beside plain torch.compile", "Python",
                "PyTorch", "baseline",
            )
            for model in ["llama", "resnet18", "attention"]
        ],
    ),
    "first-result": Table(
        ["From start to result", "A `.cug` file", "PyTorch", "Speed-up", "The driver's start"],
        [compare_first_result("resnet18"), compare_first_result("llama")],
    ),
    "files": Table(
        ["", "Ours", "Beside", "Which is"],
        [
            *list_saved_model("resnet18", "ResNet-18"),
            *list_saved_model("llama", "the Llama"),
            set_beside(
                "Load 4 GiB of weights", "file: load 4 GiB of weights", "C", "Their `write`"
            ),
            set_beside("… host memory", "file: load 4 GiB of weights, host memory", "C", ""),
            set_beside("… and to save them", "file: save 4 GiB of weights, host memory", "C", ""),
        ],
    ),
    "profiles": Table(
        ["A launch of the Llama", "Takes", "Before any profile"],
        [
            list_sides("In a profile", "profile: llama", "Python", "baseline"),
            list_sides("After a profile", "profile: llama, afterwards", "Python", "baseline"),
        ],
    ),
    "network": Table(
        ["A pass", "As a graph", "Beside", "Speed-up"],
        [
            compare("Six kernels, beside eager calls", "network pass, six kernels"),
            compare("One fused kernel, beside an eager call", "network pass, fused"),
            compare_with_torch(
                "One fused kernel, beside `torch.compile` in a graph",
                "network pass, fused, beside torch.compile",
            ),
        ],
    ),
    "optimisations": Table(
        ["A launch of", "With", "Without", "Speed-up"],
        [
            compare(
                "16 chains of 8 kernels of 10 µs: `PARALLEL`",
                "16 chains of 8 kernels of 10 us, PARALLEL",
            ),
            compare("A chain of 100 kernels: `OVERLAP`", "chain of 100 kernels, OVERLAP"),
            compare(
                "A chain of 100 fills: `SMALL_AS_KERNELS`", "chain of 100 fills, SMALL_AS_KERNELS"
            ),
            compare(
                "1 KiB up, a kernel, 1 KiB down: `SMALL_AS_KERNELS`",
                "1 KiB up, kernel, down, SMALL_AS_KERNELS",
            ),
            compare(
                "A chain of 50: temporaries, in place of allocation nodes",
                "dataflow: 50 temporaries, beside nodes",
            ),
            compare(
                "A chain of 50: temporaries, in place of buffers",
                "dataflow: 50 temporaries, beside buffers",
            ),
        ],
    ),
    "video": Table(
        ["A frame", "`cuggraph`", "The driver", "Speed-up"],
        [
            compare("In the memory that the element proposes", "gstreamer: 1080p RGBA"),
            compare("The same, with `zero-copy=true`", "gstreamer: 1080p RGBA, zero-copy=true"),
            compare("In pageable memory", "gstreamer: 1080p RGBA, pageable"),
        ],
    ),
    "transfers": Table(
        ["From C", "Ours", "The driver", "Speed-up"],
        [
            *(
                compare(f"{verb.title()} {size}", f"{verb} {size}")
                for size in ["1 KiB", "1 MiB", "1 GiB"]
                for verb in ["write", "read"]
            ),
            compare("Fill 1 GiB with a pattern of 4 bytes", "fill 1 GiB, width 4"),
            compare("Fill 1 GiB with a pattern of 16 bytes", "fill 1 GiB, width 16"),
            ["Pinned memory for staging 1 GiB", Cell("write and read 1 GiB: staging", "C"), "", ""],
        ],
    ),
    "numpy": Table(
        ["A NumPy array", "Ours", "Ours from C", "CuPy", "PyTorch"],
        [
            list_sides(
                f"{verb.title()} 64 MiB", f"NumPy: {verb} 64 MiB", "Python",
                "baseline", "CuPy", "PyTorch",
            )
            for verb in ["write", "read"]
        ],
    ),
}

COSTS = {
    "calls-c": Table(
        ["Call", "From C", "The driver", "From JavaScript"],
        [
            *(
                [*list_sides(label, row, "C", "baseline"), Cell(row, "JavaScript")]
                for row, label in CALLS.items()
            ),
            *([*list_sides(label, row, "C", "baseline"), ""] for row, label in PORTS.items()),
            [
                *list_sides(
                    "Launch a kernel, with no context current",
                    "kernel launch, no context current", "C", "baseline",
                ),
                "",
            ],
            *([label, "", "", Cell(row, "JavaScript")] for row, label in THOUSAND_NODES.items()),
        ],
    ),
    "calls-python": Table(
        ["Call", "From Python", "The driver", *PEERS],
        [
            list_sides(label, row, "Python", "baseline", *PEERS)
            for row, label in (CALLS | CAPTURED | PORTS | THOUSAND_NODES).items()
        ],
    ),
    "tensors": Table(
        ["Launch a kernel on two tensors", "From Python", "The driver", "Triton"],
        [
            list_sides(
                label, f"launch with 2 tensors, {case}, beside Triton", "Python",
                "baseline", "PyTorch",
            )
            for case, label in {
                "PyTorch's stream": "On PyTorch's stream",
                "our stream": "On a stream of ours, which is ordered with PyTorch's",
                "both new": "With new tensors in each call",
            }.items()
        ],
    ),
    "collectives": Table(
        ["Call", "From C", "NCCL's own"],
        [list_sides("`all_reduce` with one rank", "all_reduce of one rank", "C", "baseline")],
    ),
    "large-graphs": Table(
        ["", "Ours", "Beside", "Which is"],
        [
            set_beside(
                "Build and instantiate 10,000 nodes", "10000 nodes: build and instantiate", "C",
                "The driver",
            ),
            set_beside(
                "… memory for each", "10000 nodes: memory a node, instantiated", "C", "The driver"
            ),
            set_beside(
                "`update` from a graph with one change", "10000 nodes: update(graph), one change",
                "C", "The driver",
            ),
            set_beside(
                "Set a port", "dataflow: set a port of 10000 nodes", "C", "In a graph of 10 nodes"
            ),
            set_beside(
                "Change one pointer under `PARALLEL`", "growth: change one pointer of 10000 nodes",
                "C", "Without the flag",
            ),
            set_beside(
                "The workspace of a chain of 50 temporaries", "dataflow: workspace, chain of 50",
                "C", "One of them",
            ),
            set_beside(
                "The loosest workspace of 120 random graphs",
                "dataflow: workspace, worst of 120 random", "C", "What is alive at once",
            ),
        ],
    ),
    "growth": Table(
        ["", "Takes", "A tenth of the nodes"],
        [
            list_sides("Build 100,000 nodes", "100000 nodes: build", "C", "baseline"),
            list_sides("… memory for each", "100000 nodes: memory a node", "C", "baseline"),
            list_sides(
                "Build and instantiate them", "100000 nodes: build and instantiate", "C", "baseline"
            ),
            list_sides(
                "Instantiate 100,000 temporaries", "dataflow: instantiate 100000 temporaries", "C",
                "baseline",
            ),
            *list_growth("20,000 nodes on scattered cells", "20000 on scattered cells"),
            *list_growth("6,000 nodes, writers and then readers", "6000 writers, then readers"),
            *list_growth("20,000 nodes spliced in a chain", "20000 spliced in a chain"),
        ],
    ),
    "programs": Table(
        ["", "Takes", "A loop in C"],
        [
            list_sides(label, row, "C", "baseline")
            for row, label in {
                "new program, cold cache": "Compile a small program",
                "new program, warm cache": "Take it from the cache on disk",
                "CPU device, one core: SAXPY, an element": "CPU device: an element of SAXPY",
                "CPU device, one core: switch at a barrier": "CPU device: a switch at a barrier",
                "CPU device, one core: switch at a shuffle": "CPU device: a switch at a shuffle",
            }.items()
        ],
    ),
}

PAGES = {"README.md": README, "docs/performance.md": WORKLOADS | COSTS}
CHARTS = {"docs/performance.svg": WORKLOADS["models"]}
