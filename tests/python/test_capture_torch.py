# SPDX-License-Identifier: LGPL-2.1-or-later
"""capture_torch(): labels, declared access, random numbers, pools and loops."""

import pytest
from support import Cug, collect, device, needs, needs_gpu
from torch_support import assert_same, churn, make_network, randn, torch, workloads

pytestmark = needs_gpu


def capture(function, *arguments, **options):
    """Returns the graph, and the tensors in which it leaves the function's result."""
    function(*arguments)
    builder = Cug.GraphBuilder.new(device)
    with builder.capture_torch(**options):
        result = function(*arguments)
    return builder.get_graph(), result


def launch(run):
    run.launch(Cug.Stream.from_external(torch.cuda.current_stream(), device))


def count_distinct(rows):
    return len({tuple(row.tolist()) for row in rows})


def test_nodes_are_labelled_within_the_open_labels(builder):
    model, x = make_network().requires_grad_(False), randn(8, 16)
    model(x).sigmoid()
    with builder, builder.capture_torch():
        with builder.label("network"):
            hidden = model(x)
        hidden.sigmoid()

    graph = builder.get_graph()
    assert len(graph.find_nodes("network/*aten.addmm*")) >= 2
    assert len(graph.find_nodes("network/*1/aten.tanh*")) == 1
    assert len(graph.find_nodes("aten.sigmoid*")) == 1


@pytest.mark.parametrize("name", ["pinn", "gradients"])
def test_an_optimized_capture_gives_eagers_bits(name):
    workload = workloads.make(name)
    x = workload.make_input()
    graph, result = capture(workload.function, x)
    run = graph.instantiate(Cug.InstantiateFlags.OPTIMIZE)
    for turn in range(20):
        x.copy_(workload.make_input())
        churn(turn)
        launch(run)
        workloads.check_result(workload.function, x, result)


def test_declared_tensors_can_be_rebound():
    x, other = randn(1000), randn(1000)
    graph, result = capture(lambda x: x.sin() * x, x)
    run = graph.instantiate()
    run.rebind([x], [other])
    launch(run)
    assert_same(result, other.sin() * other)


def test_declared_tensors_are_kept_alive():
    weights = [randn(1 << 18)]
    expected = weights[0] * 2
    graph, result = capture(lambda: weights[0] * 2)
    weights.clear()
    collect()
    for _ in range(16):
        weights.append(torch.zeros(1 << 18, device="cuda"))
    launch(graph.instantiate())
    assert_same(result, expected)


@pytest.mark.parametrize("flags", ["NONE", "OPTIMIZE"])
def test_each_launch_draws_new_numbers(flags):
    graph, results = capture(lambda: [torch.rand(4096, device="cuda") for _ in range(2)])
    run, draws = graph.instantiate(getattr(Cug.InstantiateFlags, flags)), []
    for _ in range(5):
        launch(run)
        draws += [result.clone() for result in results]
    assert count_distinct(draws) == 10
    assert all(0.45 < draw.mean() < 0.55 for draw in draws)


def test_two_captures_and_eager_draw_different_numbers():
    def draw():
        return torch.rand(64, device="cuda")

    captures = [capture(draw) for _ in range(2)]
    runs, draws = [(graph.instantiate(), result) for graph, result in captures], []
    for run, result in runs * 4:
        launch(run)
        draws += [result.clone(), draw()]
    assert count_distinct(draws) == 16


def test_nested_blocks_draw_different_numbers():
    torch.rand(64, device="cuda")
    with Cug.GraphBuilder.new(device) as builder, builder.capture_torch():
        outer, fork = torch.rand(64, device="cuda"), builder.fork()
        with fork.capture_torch():
            inner = torch.rand(64, device="cuda")
        builder.join(fork)
    launch(builder.get_graph().instantiate())
    assert not outer.equal(inner)


@pytest.mark.parametrize("flags", ["NONE", "OPTIMIZE"])
def test_blocks_pass_tensors_to_each_other_and_to_forks(flags):
    def compute(x):
        hidden = (x @ x).tanh()
        return (hidden @ x).sin() + (x @ hidden).cos()

    x = randn(256, 256)
    compute(x)
    with Cug.GraphBuilder.new(device) as builder:
        with builder.capture_torch():
            hidden = (x @ x).tanh()
        with builder.capture_torch():
            fork = builder.fork()
            with fork.capture_torch():
                left = (hidden @ x).sin()
            right = (x @ hidden).cos()
            builder.join(fork)
            result = left + right
            del left, right, hidden

    run = builder.get_graph().instantiate(getattr(Cug.InstantiateFlags, flags))
    for turn in range(5):
        x.normal_()
        churn(turn)
        launch(run)
        assert_same(result, compute(x))


def test_the_blocks_of_one_capture_share_a_blas_workspace():
    x = randn(64, 64)
    x @ x
    before = torch.cuda.memory_allocated()
    with Cug.GraphBuilder.new(device) as builder:
        for _ in range(24):
            with builder.capture_torch():
                x @ x
    assert torch.cuda.memory_allocated() - before < 128 << 20


@pytest.mark.parametrize("kind", ["graph_pool_handle", "MemPool"])
def test_captures_share_a_pool(kind):
    size = 64 << 20

    def function(x, factor):
        return (x.expand(size // 4) * factor).amax()

    pool, x, runs, reserved = getattr(torch.cuda, kind)(), torch.ones(1, device="cuda"), [], []
    for factor in range(4):
        graph, result = capture(function, x, factor, pool=pool)
        runs.append((graph.instantiate(), result))
        torch.cuda.empty_cache()
        reserved.append(torch.cuda.memory_reserved())
    assert reserved[-1] - reserved[0] < size

    del pool
    collect()
    torch.cuda.empty_cache()
    x.fill_(3)
    for factor, (run, result) in enumerate(runs):
        launch(run)
        assert result.item() == 3 * factor


@needs("CONDITIONALS")
@pytest.mark.parametrize("flags", ["NONE", "OPTIMIZE"])
def test_a_loop_decodes_until_the_stop_token_in_one_launch(flags):
    words, longest, stop = 32, 64, 0
    table = torch.rand(words, words, device="cuda")
    token, length = (torch.zeros(1, dtype=torch.int64, device="cuda") for _ in range(2))
    goes_on = torch.zeros(1, dtype=torch.int32, device="cuda")
    text = torch.zeros(longest, dtype=torch.int64, device="cuda")
    noises = torch.zeros(longest, words, device="cuda")

    # The stop token cannot win in the first five places, and must have by the fortieth.
    urges = torch.zeros(longest, words, device="cuda")
    urges[:5, stop], urges[39:, stop] = -10, 10

    def choose(previous, place, noise):
        return (table.index_select(0, previous) + urges.index_select(0, place) + noise).argmax(1)

    def start():
        token.fill_(1)
        length.zero_()
        goes_on.fill_(1)

    def decode():
        noise = 4 * torch.rand(1, words, device="cuda")
        token.copy_(choose(token, length, noise))
        text.index_copy_(0, length, token)
        noises.index_copy_(0, length, noise)
        length.add_(1)
        goes_on.copy_((token != stop) & (length < longest))

    body, _ = capture(decode)
    with Cug.GraphBuilder.new(device) as builder:
        with builder.capture_torch():
            start()
        builder.add_while(Cug.Condition.new_from_buffer(goes_on), body)
    run, draws = builder.get_graph().instantiate(getattr(Cug.InstantiateFlags, flags)), []

    for _ in range(3):
        launch(run)
        count = length.item()
        assert 5 < count <= 40 and text[:count].tolist().index(stop) == count - 1
        previous = torch.cat([torch.ones_like(token), text[:count - 1]])
        places = torch.arange(count, device="cuda")
        assert_same(text[:count], choose(previous, places, noises[:count]))
        draws.extend(noises[:count].clone())
    assert count_distinct(draws) == len(draws)
