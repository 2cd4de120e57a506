# SPDX-License-Identifier: LGPL-2.1-or-later
"""What PyTorch's captures compute, their files compute in cug-graph, which has no PyTorch.

Each run is a process of its own, beside this one and the others.
"""

import functools
import itertools
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import Cug, device, fails, needs, needs_gpu, on_gpu, run_script
from torch_support import Pair, assert_same, churn, make_network, nn, randn, torch, workloads

pytestmark = needs_gpu
if on_gpu:
    Cug.keep_foreign_code()

INSTALLED_BIN = Path(__file__, "../../../../../../../bin").resolve()
PROGRAM = os.environ.get("CUG_GRAPH_PROGRAM") or shutil.which(
    "cug-graph", path=f"{INSTALLED_BIN}{os.pathsep}{os.environ['PATH']}"
)
NAMES = [
    "pinn", "inception", "llama", "gradients", "resnet18", "attention", "product", "fft",
    "mobilenet", "swin", "bert", "compiled",
]

# PyTorch does not count the table of sines that cuFFT's kernels read.
LIBRARY_TABLES = {"fft": 6_967_984}

KEEPING_TOO_LATE = """
    import tempfile, torch
    torch.cuda.set_device(device.get_id())
    x = torch.ones(8, device="cuda")
    x.sin()
    fast = Cug.from_torch(lambda x: x.sin())
    fast(x), fast(x)
    with tempfile.TemporaryDirectory() as folder:
        for cause in "was not kept", "was loaded before":
            with fails("NOT_SUPPORTED", f"{cause}.*keep_foreign_code"):
                fast.save(f"{folder}/late.cug")
            Cug.keep_foreign_code()
        print(os.listdir(folder), fast(x).equal(x.sin()))
"""

children = ThreadPoolExecutor(6)
scratch = tempfile.TemporaryDirectory(prefix="cug-saving-")
numbers = itertools.count()


def new_path(suffix):
    return Path(scratch.name, f"{next(numbers)}{suffix}")


def save(function):
    path = new_path(".cug")
    function.save(path)
    return path


class Run:
    """One cug-graph run, which starts at once."""

    def __init__(self, path, *options, output="output", **inputs):
        self.output = new_path(".npy")
        command = [PROGRAM, "run", path, *options, f"--output={output}={self.output}"]
        for name, tensor in inputs.items():
            file = new_path(".npy")
            exact = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
            np.save(file, exact.cpu().numpy())
            command.append(f"--input={name}={file}")

        # The loader then lists each library that it loads, also for dlopen().
        environment = os.environ | {"LD_DEBUG": "files"}
        self.child = children.submit(
            subprocess.run, command, env=environment, capture_output=True, text=True, timeout=120
        )

    def get_result(self, dtype=None):
        child = self.child.result()
        assert child.returncode == 0, re.sub(r"(?m)^ *\d+:.*\n", "", child.stderr)

        # A wheel's launcher is in Python, and then becomes the program.
        loads = re.split(r"needed by .*cug-graph", child.stderr, maxsplit=1)[1]
        libraries = " ".join(re.findall(r"calling init: .*/(.*)", loads))
        assert "libcuda.so" in libraries
        assert not re.search("torch|python|cudnn|cublas|cufft|nvrtc|cupti", libraries), libraries
        return torch.from_numpy(np.load(self.output)).to("cuda", dtype)


@pytest.fixture(scope="module", autouse=True)
def late_keeper():
    """Starts before any test, since it must import PyTorch."""
    yield children.submit(run_script, KEEPING_TOO_LATE)
    children.shutdown()
    scratch.cleanup()


class SavedWorkload:
    def __init__(self, name):
        workload, self.weights = workloads.make_and_weigh(name)
        self.fast = Cug.from_torch(workload.function)
        self.x = workload.make_input()
        self.fast(self.x)
        self.result = self.fast(self.x)
        churn()
        self.path = save(self.fast)

        first, second = workload.make_input(), workload.make_input()
        self.runs = [
            (self.x, Run(self.path)),
            (first, Run(self.path, "--repeat=3", x=first)),
            (second, Run(self.path, "--plain", x=second)),
        ]


@functools.cache
def save_workload(name):
    try:
        return SavedWorkload(name)
    except workloads.MissingPackage as reason:
        pytest.skip(str(reason))


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_little_more_than_its_code_and_tensors(name):
    saved = save_workload(name)
    contents = Cug.Archive.inspect(saved.path)
    code = sum(program["size"] for program in contents["programs"])
    tensors = saved.weights + saved.x.nbytes + saved.result.nbytes + LIBRARY_TABLES.get(name, 0)
    assert saved.path.stat().st_size <= 1.05 * (code + tensors), (code, tensors, contents["memory"])


def test_each_key_is_a_graph_and_the_weights_are_stored_once():
    model = nn.Linear(1024, 1024, device="cuda").requires_grad_(False)
    fast = Cug.from_torch(lambda x: model(x).tanh())
    for rows in 2, 2, 3, 3, 5, 5, 3:
        fast(randn(rows, 1024))
    path = save(fast)

    inputs = {"main": randn(3, 1024), "graph1": randn(5, 1024), "graph2": randn(2, 1024)}
    runs = {name: Run(path, f"--graph={name}", x=x) for name, x in inputs.items()}
    contents = Cug.Archive.inspect(path)
    assert [graph["name"] for graph in contents["graphs"]] == list(inputs)
    assert model.weight.nbytes < contents["memory"] < 1.1 * model.weight.nbytes
    for name, x in inputs.items():
        assert_same(runs[name].get_result(), model(x).tanh(), name)


def test_a_key_that_has_only_run_eagerly_is_captured_and_a_dead_input_is_zeros():
    model = make_network().requires_grad_(False)
    fast, living, new = Cug.from_torch(lambda x: model(x)), randn(8, 16), randn(4, 16)
    fast(randn(4, 16))
    fast(living)
    churn()
    path = save(fast)

    runs = Run(path), Run(path, "--graph=graph1"), Run(path, "--graph=graph1", x=new)
    for run, x in zip(runs, (living, torch.zeros_like(new), new)):
        assert_same(run.get_result(), model(x))


def test_there_is_nothing_to_save_before_a_call_or_after_a_reset():
    fast, path = Cug.from_torch(lambda x: x + 1), new_path(".cug")
    for _ in range(2):
        with fails("INVALID_ARGUMENT", "call"):
            fast.save(path)
        assert not path.exists()
        fast(randn(4))
        fast.reset()


def test_each_launch_of_a_file_draws_what_the_next_call_would():
    def draw(x):
        return nn.functional.dropout(x) + torch.rand_like(x)

    fast, x = Cug.from_torch(draw), randn(4096)
    for _ in range(3):
        fast(x)
    path = save(fast)

    runs = [Run(path, f"--repeat={count}") for count in (1, 2, 3)]
    expected = [draw(x) for _ in runs]
    assert not expected[0].equal(expected[1])
    assert_same([run.get_result() for run in runs], expected)


def test_results_that_are_views_get_outputs_of_their_own():
    def function(x):
        y = x * 2
        return y[:, -1], y.T[1:3], y[0, 0].expand(3)

    fast, x = Cug.from_torch(function), randn(6, 5)
    fast(x), fast(x)
    path, other = save(fast), randn(6, 5)
    runs = [Run(path, output=f"output.{index}", x=other) for index in range(3)]
    assert_same([run.get_result() for run in runs], [y.contiguous() for y in function(other)])


class Trainer:
    def __init__(self):
        torch.manual_seed(1)
        self.model = nn.Sequential(
            nn.Linear(24, 96), nn.BatchNorm1d(96), nn.ReLU(), nn.Dropout(0.25), nn.Linear(96, 3)
        ).to("cuda")
        self.optimizer = torch.optim.Adam(self.model.parameters(), 0.01, capturable=True)
        self.batch = {"x": randn(32, 24), "target": randn(32, 3)}

    def step(self, x, target):
        self.optimizer.zero_grad()
        loss = nn.functional.mse_loss(self.model(x), target)
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def get_state(self):
        return {
            "model": dict(self.model.state_dict()),
            "gradients": [weight.grad for weight in self.model.parameters()],
            "optimizer": self.optimizer.state_dict()["state"],
            "next numbers": randn(8),
        }


def test_training_goes_on_in_the_file():
    trainer = Trainer()
    fast = Cug.from_torch(trainer.step)
    for _ in range(4):
        fast(**trainer.batch)
    path = save(fast)

    batch = {name: tensor.flip(1) for name, tensor in trainer.batch.items()}
    first, last = Run(path, **batch), Run(path, "--repeat=20", **batch)
    losses = [trainer.step(**batch) for _ in range(20)]
    assert losses[-1] < losses[0]
    assert_same([first.get_result(), last.get_result()], [losses[0], losses[-1]])


def test_saving_changes_nothing():
    def train(saves):
        trainer, losses = Trainer(), []
        fast = Cug.from_torch(trainer.step)
        for _ in range(5):
            losses.append(fast(**trainer.batch))
            if saves:
                save(fast)
        return losses, trainer.batch, trainer.get_state()

    assert_same(train(saves=True), train(saves=False))


def test_a_saved_function_still_replays_and_leaves_its_last_tensors_alone():
    pair = Pair(make_network().requires_grad_(False))
    assert pair.compare(lambda: [randn(8, 16)]) == 2
    x = randn(8, 16)
    result = pair.fast(x)
    expected = x.clone(), result.clone()
    save(pair.fast)
    assert pair.compare(lambda: [randn(8, 16)]) == 0
    assert_same((x, result), expected)


def test_a_graph_of_capture_torch():
    def function(x):
        return model(x).softmax(1)

    model, x, other = make_network().requires_grad_(False), randn(8, 16), randn(8, 16)
    function(x)
    with Cug.GraphBuilder.new(device) as builder, builder.capture_torch():
        result = function(x)
    graph, path = builder.get_graph(), new_path(".cug")
    graph.add_input("x", x)
    graph.add_output("output", result)
    graph.save(path, torch.cuda.current_stream())

    runs = Run(path), Run(path, x=other)
    assert_same([run.get_result() for run in runs], [function(x), function(other)])


@needs("CONDITIONALS")
def test_a_loop_makes_as_many_passes_as_its_input_says_and_draws_anew_in_each():
    rows, place = torch.zeros(8, 64, device="cuda"), torch.zeros(1, dtype=torch.int64).cuda()
    left = torch.ones(1, dtype=torch.int32, device="cuda")

    def fill_row():
        rows.index_copy_(0, place, 1 + torch.rand(1, 64, device="cuda"))
        place.add_(1)
        left.sub_(1)

    fill_row()
    with Cug.GraphBuilder.new(device) as body, body.capture_torch():
        fill_row()
    with Cug.GraphBuilder.new(device) as builder:
        with builder.capture_torch():
            rows.zero_()
            place.zero_()
        builder.add_while(Cug.Condition.new_from_buffer(left), body.get_graph())
    graph, path, stream = builder.get_graph(), new_path(".cug"), torch.cuda.current_stream()
    graph.add_input("left", left)
    graph.add_output("output", rows)
    left.fill_(5)
    graph.save(path, stream)

    five, two = Run(path), Run(path, left=torch.full_like(left, 2))
    graph.instantiate().launch(stream)
    assert len(rows[:5].unique(dim=0)) == 5 and rows[:5].all() and not rows[5:].any()
    assert_same(five.get_result(), rows)
    rows[2:] = 0
    assert_same(two.get_result(), rows)


def test_code_that_was_not_kept_is_refused_with_the_cure(late_keeper):
    assert late_keeper.result() == "[] True\n"


@pytest.mark.parametrize("name", NAMES)
def test_a_file_gives_the_bits_of_the_process_that_saved_it(name):
    saved = save_workload(name)
    results = [run.get_result(saved.result.dtype) for _, run in saved.runs]
    for (x, _), result in zip(saved.runs, results):
        workloads.check_result(saved.fast, x, result)

    # Results that were all alike, or not numbers, would prove nothing.
    assert results[0].isfinite().all() and not results[0].equal(results[1])
