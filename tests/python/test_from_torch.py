# SPDX-License-Identifier: LGPL-2.1-or-later
"""What a call of from_torch()'s function takes, does and returns."""

import collections
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Cug, add, collect, device, needs_gpu
from torch_support import (
    LATE, Pair, assert_same, check_replays, churn, make_network, nn, randn, torch
)

pytestmark = needs_gpu
LARGE = 1 << 20


def call_thrice(fast, *arguments, **keywords):
    return [fast(*arguments, **keywords) for _ in range(3)][-1]


def list_ports(owner, direction):
    wanted = getattr(Cug.PortDirection, direction)
    return sorted(port.get_name() for port in owner.get_ports() if port.get_direction() == wanted)


def test_it_is_a_decorator_with_and_without_arguments():
    @Cug.from_torch
    def double(x):
        """Doubles."""
        return x * 2

    @Cug.from_torch(optimize=False, max_graphs=1)
    def triple(x):
        return x * 3

    x = randn(8)
    assert_same([call_thrice(double, x), call_thrice(triple, x=x)], [x * 2, x * 3])
    assert double.graph is not None and triple.graph is not None
    assert (double.__name__, double.__doc__) == ("double", "Doubles.")


def test_it_decorates_a_method_for_each_instance():
    runs = []

    class Scale(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("factor", randn(8))

        @Cug.from_torch
        def forward(self, x):
            runs.append(self)
            return x * self.factor

    models = [Scale(), Scale()]
    for model in models * 4:
        x = randn(8)
        assert_same(model(x), x * model.factor)
    assert runs == models * 2


@pytest.mark.parametrize("pack, names", [
    (lambda a, b: a + b, ["output"]),
    (lambda a, b: (a, b), ["output.0", "output.1"]),
    (lambda a, b: {"sum": a, "product": b}, ["output.product", "output.sum"]),
])
def test_ports_are_named_after_parameters_and_results(pack, names):
    fast = Cug.from_torch(lambda image, factor, *, mask: pack(image + mask, image * factor))
    call_thrice(fast, randn(8), 2, mask=randn(8))
    for owner in fast.graph, fast.executable:
        assert list_ports(owner, "INPUT") == ["image", "mask"]
        assert list_ports(owner, "OUTPUT") == names


def test_a_modules_ports_are_named_after_the_parameters_of_forward():
    fast = Cug.from_torch(make_network())
    call_thrice(fast, randn(8, 16))
    assert list_ports(fast.graph, "INPUT") == ["input"]


def test_tensors_in_tuples_and_dictionaries_are_ports():
    def function(pair, table):
        return pair[0] * pair[1] + table["bias"]

    def make_arguments():
        return [(randn(8), randn(8)), {"bias": randn(8)}]

    check_replays(function, make_arguments)
    fast = Cug.from_torch(function)
    call_thrice(fast, *make_arguments())
    assert list_ports(fast.graph, "INPUT") == ["pair.0", "pair.1", "table.bias"]


def test_keywords_may_come_in_any_order():
    fast = Cug.from_torch(lambda a, b: a - b)
    for _ in range(4):
        a, b = randn(8), randn(8)
        assert_same([fast(a, b), fast(a=a, b=b), fast(b=b, a=a), fast(b=a, a=b)],
                    [a - b, a - b, a - b, b - a])


def test_results_keep_their_structure():
    Point = collections.namedtuple("Point", "x y")
    check_replays(
        lambda x: {"point": Point(x + 1, [x * 2, None]), "size": 7, "largest": x.max(0)},
        lambda: [randn(4, 4)],
    )


def test_empty_unused_and_expanded_tensors_pass():
    check_replays(
        lambda empty, unused, wide, scalar: (empty * 2, wide + scalar, wide.new_empty(0, 3)),
        lambda: [randn(0, 4), randn(4), randn(1, 4).expand(3, 4), randn()],
    )


def test_arguments_are_changed_in_place():
    def function(x, table):
        x[1:, ::2].mul_(2)
        table["total"].add_(x.sum(0))

    check_replays(function, lambda: [randn(5, 9), {"total": randn(18)[::2]}])


def test_no_later_call_overwrites_a_result():
    fast = Cug.from_torch(lambda x: (x + 1) * 2)
    inputs = [randn(LARGE) for _ in range(8)]
    results = [fast(x) for x in inputs]
    assert_same(results, [(x + 1) * 2 for x in inputs])
    assert len({result.data_ptr() for result in results}) == 8


def test_a_result_may_be_the_next_argument():
    fast = Cug.from_torch(lambda x: x.roll(1) + x.flip(0) / 2)
    actual = expected = randn(LARGE)
    for _ in range(10):
        actual, expected = fast(actual), expected.roll(1) + expected.flip(0) / 2
    assert_same(actual, expected)


def test_results_alias_arguments_and_each_other():
    def function(x):
        y = x * 2
        return x.add_(1), x[1:].t(), y, y, y[2], (x + 1)[:, 1::2], x.sum().expand(3)

    fast, x = check_replays(function, lambda: [randn(4, 6)]).fast, randn(4, 6)
    results = fast(x)
    assert results[0] is x and results[2] is results[3]


def test_results_alias_weights():
    weight = randn(4, 6)
    fast = Cug.from_torch(lambda x: (weight, weight[1], x + weight))
    whole, row, _ = call_thrice(fast, randn(4, 6))
    assert (whole.data_ptr(), row.data_ptr()) == (weight.data_ptr(), weight[1].data_ptr())
    assert_same([whole, row], [weight, weight[1]])


def test_differentiating_a_result_raises_from_the_first_call():
    model = make_network()
    fast = Cug.from_torch(model)
    for _ in range(4):
        x = randn(8, 16)
        result = fast(x)
        assert_same(result, model(x))
        # A result that were merely detached would let this sum lose a term in silence.
        with pytest.raises(RuntimeError):
            (result.sum() + model(x).sum()).backward()


def test_arguments_and_results_are_not_kept():
    fast = Cug.from_torch(lambda x: x * 2 + 1)
    collect()
    before = torch.cuda.memory_allocated()
    for _ in range(4):
        fast(randn(LARGE))
    torch.cuda.synchronize()
    collect()
    assert torch.cuda.memory_allocated() - before < LARGE


def test_the_weights_live_as_long_as_the_function():
    weights, x = [randn(LARGE)], randn(LARGE)
    fast, expected = Cug.from_torch(lambda x: x * weights[0]), x * weights[0]
    storage = weakref.ref(weights[0].untyped_storage())
    call_thrice(fast, x)
    weights.clear()
    torch.cuda.empty_cache()
    churn()
    assert_same(fast(x), expected)

    del fast
    torch.cuda.synchronize()
    collect()
    collect()
    assert storage() is None


def test_it_runs_on_the_current_stream():
    fast, x = Cug.from_torch(lambda x: x * 2 + 1), randn(LARGE)
    streams = [torch.cuda.Stream(), torch.cuda.default_stream(), torch.cuda.Stream()]
    for value, stream in enumerate(streams * 2):
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(LATE)
            result = fast(x.fill_(value))
            x.zero_()
            assert torch.cuda.current_stream() == stream
            assert (result == 2 * value + 1).all()


def test_the_function_may_fork_a_side_stream():
    side = torch.cuda.Stream()

    def function(x):
        main, doubled = torch.cuda.current_stream(), x * 2
        side.wait_stream(main)
        with torch.cuda.stream(side):
            aside = (doubled + 1).sin().cos()
        here = (x - 1).tanh()
        main.wait_stream(side)
        return aside + here + doubled

    check_replays(function, lambda: [randn(LARGE)])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_products_on_a_side_stream_take_turns_in_its_blas_workspace(dtype):
    side, dtype = torch.cuda.Stream(), getattr(torch, dtype)

    def function(inputs, weight):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            products = [x @ weight for x in inputs]
        torch.cuda.current_stream().wait_stream(side)
        return torch.stack(products)

    def make_arguments():
        return [[randn(32, 16384, dtype=dtype) for _ in range(12)], randn(16384, 32, dtype=dtype)]

    assert Pair(function).compare(make_arguments, calls=20) == 2


def test_copies_to_and_from_pinned_memory_keep_their_order():
    source, target = (torch.empty(9999).pin_memory() for _ in range(2))

    def function(x):
        y = source.to("cuda", non_blocking=True) * x
        target.copy_(y.sin(), non_blocking=True)
        return y + target.to("cuda", non_blocking=True)

    def run(function, x):
        result = function(x)
        torch.cuda.synchronize()
        return result, target.clone()

    pair = Pair(function)
    for _ in range(6):
        source.normal_()
        x = randn(9999)
        assert_same(run(pair.fast, x), run(function, x))
    assert pair.runs == 2


@pytest.mark.parametrize("is_shared", [False, True])
def test_threads_call_at_once(is_shared):
    model = make_network().requires_grad_(False)
    shared = Cug.from_torch(model)
    batches = [[randn(2 + turn % 3, 16) for turn in range(30)] for _ in range(4)]
    expected = [list(map(model, inputs)) for inputs in batches]
    torch.cuda.synchronize()

    def serve(inputs, results):
        fast = shared if is_shared else Cug.from_torch(model)
        with torch.cuda.stream(torch.cuda.Stream(device.get_id())):
            return all(fast(x).equal(result) for x, result in zip(inputs, results))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(serve, batches, expected)) == [True] * 4


def test_all_graphs_of_a_function_share_one_workspace():
    pair = check_replays(lambda x: (x + 1).sin().sum(), lambda: [randn(4 * LARGE)])
    workspace = pair.fast.workspace
    size = workspace.get_size()
    assert isinstance(workspace, Cug.Workspace) and size >= 16 * LARGE
    for count in 3, 2, 1:
        assert pair.compare(lambda: [randn(count * LARGE)]) == 2
    assert pair.fast.workspace is workspace and workspace.get_size() == size


def test_tensors_that_are_born_and_die_inside_share_memory():
    def function(x):
        for _ in range(20):
            x = x.sin()
        return x

    pair = check_replays(function, lambda: [randn(LARGE)], optimize=False)
    assert 2 <= pair.fast.workspace.get_size() / (4 * LARGE) < 3


def test_a_growing_workspace_leaves_earlier_graphs_right():
    pair = Pair(lambda x: (x + 1).sin() * 2)
    runs = [pair.compare(lambda: [randn(size)]) for size in (100, 8 * LARGE, 100)]
    assert runs == [2, 2, 0]


@pytest.mark.parametrize("is_shared", [False, True])
def test_two_functions_run_on_two_streams(is_shared):
    def function(x):
        # Long sums are split, and cuBLAS keeps their parts in its workspace.
        return sum((x + shift).t() @ x for shift in range(8))

    workspace = Cug.Workspace.new(device) if is_shared else None
    functions = [Cug.from_torch(function, workspace=workspace) for _ in range(2)]
    inputs, streams = [randn(16384, 32) for _ in range(2)], [torch.cuda.Stream() for _ in range(2)]
    expected = [function(x) for x in inputs]
    for fast, x in zip(functions, inputs):
        call_thrice(fast, x)
    assert (functions[0].workspace is functions[1].workspace) == is_shared

    torch.cuda._sleep(LATE)
    results = []
    for stream in streams:
        stream.wait_stream(torch.cuda.current_stream())
    for fast, x, stream in list(zip(functions, inputs, streams)) * 10:
        with torch.cuda.stream(stream):
            results.append(fast(x))
    torch.cuda.synchronize()
    assert_same(results, expected * 10)


def test_nodes_are_labelled_with_the_module_and_the_operator():
    model = nn.Sequential(collections.OrderedDict(body=make_network(), last=nn.Sigmoid()))
    fast = Cug.from_torch(model)
    call_thrice(fast, randn(8, 16))
    assert len(fast.graph.find_nodes("*aten.addmm*")) >= 2
    assert len(fast.graph.find_nodes("*body?1/aten.tanh*")) == 1
    assert len(fast.executable.find_nodes("*last/aten.sigmoid*")) == 1


def test_our_own_kernel_runs_between_operators():
    def function(x):
        doubled = x * 2
        add(doubled, 3, torch.cuda.current_stream(), LARGE)
        add(x, 1, torch.cuda.current_stream(), LARGE)
        return doubled.sin() + x

    check_replays(function, lambda: [randn(LARGE)])


def test_a_custom_operator_is_replayed():
    @torch.library.custom_op("cug_test::shift_and_sum", mutates_args=["x"])
    def shift_and_sum(x: torch.Tensor, amount: float) -> torch.Tensor:
        add(x, amount, torch.cuda.current_stream(), x.numel())
        return (x * 2).sin().sum()

    def function(x):
        doubled = x * 2
        return doubled + 1, shift_and_sum(doubled, 3.0), doubled + 2

    graph = check_replays(function, lambda: [randn(LARGE)]).fast.graph
    assert len(graph.find_nodes("*cug_test.shift_and_sum*")) >= 4


def test_tensors_whose_addresses_are_in_a_struct_are_followed():
    def function(x):
        parts = [x * factor for factor in range(40)]
        torch._foreach_add_(parts, 1)
        return torch.cat(torch._foreach_mul(parts, parts))

    check_replays(function, lambda: [randn(1000)])


def assign(x, index, value):
    y = x.clone()
    y[index] = value
    return y


def grow(x):
    out = x.new_empty(0)
    torch.add(x, 1, out=out)
    return torch.cat([x, out], out=out.new_empty(0)) * 2


OPERATORS = {
    "scratch memory": lambda x: (x.sort(1), x.flatten().repeat(40).sort(stable=True), x.argsort(0)),
    "lists as indices": lambda x: (x[[1, 5, 7]], x[:, [0, -1]], assign(x, ([1, 3],), 2.0)),
    "constants from the host": lambda x: (
        x[0, :3] * torch.tensor([1.0, 2, 3], device="cuda"), x.new_tensor([4, 5]),
        x + torch.arange(64).to("cuda"), x * torch.tensor(2.0), assign(x, (0, 1), 5),
    ),
    "masks": lambda x: (assign(x, x > 0, 0.0), x.masked_scatter(x > 0, x * 2)),
    "growing results": grow,
    "draws": lambda x: (
        x.softmax(1).multinomial(9, True), torch.randperm(5000, device="cuda"),
        torch.poisson(x.abs()), nn.functional.rrelu(x, training=True),
    ),
    "a transform": lambda x: torch.func.jvp(lambda y: (y @ y).tanh(), (x,), (x * 2,)),
}


@pytest.mark.parametrize("kind", OPERATORS)
def test_unusual_operators_are_replayed(kind):
    check_replays(OPERATORS[kind], lambda: [randn(64, 64)])


def test_one_function_may_call_another():
    inner = Cug.from_torch(lambda x: x.sin() * 2)
    outer = Cug.from_torch(lambda x: inner(x + 1) + inner(x))
    for _ in range(5):
        x = randn(64)
        assert_same(outer(x), (x + 1).sin() * 2 + x.sin() * 2)


def test_draws_inside_and_outside_are_eagers():
    def function(x):
        return torch.dropout(x, 0.5, True) + torch.rand_like(x)

    def draw_with(function):
        torch.manual_seed(5)
        return [function(randn(1000)) for _ in range(6)] + [randn(4)]

    fast = Cug.from_torch(function)
    for _ in range(2):
        assert_same(draw_with(fast), draw_with(function))


def test_a_generator_of_the_users_draws_eagers_numbers():
    generator, x = torch.Generator("cuda"), randn(1000)

    def function(x):
        return x + randn(1000, generator=generator) * torch.rand_like(x)

    def draw_with(function):
        torch.manual_seed(5)
        generator.manual_seed(6)
        return [function(x) for _ in range(6)] + [randn(4, generator=generator), randn(4)]

    pair = Pair(function)
    for _ in range(2):
        assert_same(draw_with(pair.fast), draw_with(function))
    assert pair.runs == 2


def test_another_thread_may_draw_during_the_capture():
    drawn = []

    def draw():
        with torch.cuda.stream(torch.cuda.Stream(device.get_id())):
            return tuple(torch.rand(4, device="cuda").tolist())

    def function(x):
        with ThreadPoolExecutor(1) as loader:
            drawn.append(loader.submit(draw).result())
        return x + 1

    call_thrice(Cug.from_torch(function), randn(4))
    assert len(drawn) == len(set(drawn)) == 2


def test_a_launch_of_the_graph_does_not_disturb_later_draws():
    fast, x = Cug.from_torch(lambda x: x + torch.rand_like(x)), randn(64)
    call_thrice(fast, x)
    fast.graph.instantiate().launch(Cug.Stream.from_external(torch.cuda.current_stream(), device))
    state = torch.cuda.get_rng_state()
    result = fast(x)
    torch.cuda.set_rng_state(state)
    assert_same(result, x + torch.rand_like(x))


@pytest.mark.parametrize("place, function", [("cpu", lambda x: x + 1), ("cuda", lambda x: x[1:])])
def test_a_function_with_no_work_for_the_gpu_warns_once(place, function):
    fast = Cug.from_torch(function)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(5):
            x = torch.randn(8, device=place)
            assert_same(fast(x), function(x))
    assert [warning.category for warning in caught] == [RuntimeWarning]
    assert fast.graph is None
