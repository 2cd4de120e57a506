# SPDX-License-Identifier: LGPL-2.1-or-later
"""from_torch() does what eager does, for random programs. CUG_TORCH_PROGRAMS sets their number."""

import os
import random

import pytest
from support import needs_gpu
from torch_support import Pair, assert_same, churn, describe_layout, torch

pytestmark = needs_gpu

PROGRAMS = int(os.environ.get("CUG_TORCH_PROGRAMS", 80))
LINES, CALLS, MOST_ELEMENTS = 36, 5, 3 << 20
FLOATS = ["float32", "float32", "float16", "bfloat16", "float64"]
DTYPES = FLOATS + ["int64", "int32", "int16", "uint8", "bool"]
SHAPES = [(1,), (7,), (1031,), (5, 3), (33, 33), (64, 64), (17, 129), (3, 5, 7), (4, 16, 16)]
LARGE_SHAPES = [(1024, 1024), (769, 1025), (1_000_003,)]

# In these, x is any tensor, y one of its shape, and axis one of its dimensions.
VIEWS = [
    "{x}.transpose({axis}, -1)", "{x}.narrow({axis}, {start}, {length})", "{x}.flatten()[1:]",
    "{x}.select({axis}, {start})", "{x}[::2]", "{x}[..., 1:]", "{x}.reshape(-1)", "{x}.detach()",
    "{x}.unsqueeze(0).expand(2, *{x}.shape)", "{x}.diagonal()", "{x}.chunk(2, {axis})[-1]",
    "{x}.contiguous()", "{x}",
]
ELEMENTWISE = [
    "{x} + {y}", "{x} * {y}", "{x} - 3", "{x}.maximum({y})", "{x} > {y}", "{x}.tanh()",
    "torch.where({x} > 0, {x}, {y})", "{x}.to(torch.{dtype})", "{x}.clone()", "{x}.flip({axis})",
    "torch.cat([{x}, {y}], {axis})", "torch.stack([{x}, {y}])", "torch.zeros_like({x})",
    "{x}.roll(1, {axis})", "torch.empty_like({x}).copy_({y})",
]
REDUCTIONS = [
    "{x}.sum()", "{x}.sum({axis})", "{x}.amax({axis}, keepdim=True)", "{x}.float().mean({axis})",
    "{x}.max({axis}).indices", "{x}.float().softmax({axis})", "({x} > 0).cumsum({axis})",
    "{x}.any()", "{x}.sort(dim={axis}, stable=True).values",
]
PRODUCTS = [
    "{x} @ {y}.to({x}.dtype).mT", "{x}.mT @ {y}.to({x}.dtype)",
    "{x}.float().flatten().dot({y}.float().flatten())", "{x}.half().mT @ {y}.half()",
]
DRAWS = [
    "torch.rand_like({x})", "{x} + torch.randn({x}.shape, device={x}.device)",
    "torch.randint(9, {x}.shape, device={x}.device)", "torch.dropout({x}, 0.25, True)",
]
WRITES = [
    "{x}.add_({y})", "{x}.mul_({y})", "{x}.copy_({y})", "{x}.copy_({y})", "{x}.zero_()",
    "{x}.fill_(1)", "{x}.neg_()", "{x}.clamp_(0, 2)", "{x}.masked_fill_({y} > 0, 1)",
    "torch.add({y}, 1, out={x})", "{x}.uniform_()", "{x}.bernoulli_(0.5)",
    "torch._foreach_add_([{x}], [{y}])",
]
KINDS = [VIEWS, VIEWS, ELEMENTWISE, ELEMENTWISE, REDUCTIONS, PRODUCTS, DRAWS, WRITES, WRITES]


def draw(shape, dtype, skip=0):
    """A random tensor that starts some elements into its storage."""
    values = torch.randn(torch.Size(shape).numel() + skip, device="cuda")
    if dtype == torch.bool:
        values = values > 0
    elif not dtype.is_floating_point:
        values = (values * 3).abs()
    return values.to(dtype)[skip:].view(shape)


def share_storage(first, second):
    return first.untyped_storage().data_ptr() == second.untyped_storage().data_ptr()


class Program:
    """Python source, grown by trying each new line and keeping those that PyTorch accepts."""

    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.scope, self.names = {"torch": torch, "draw": draw}, []
        self.lines = ["sums = [a0.sum(dtype=torch.float64)]"]
        shapes = self.choose.sample(SHAPES, 2)
        if seed % 4 == 0:
            shapes[0] = self.choose.choice(LARGE_SHAPES)

        weights = [self.define(f"w{i}", self.spell_draw(shape)) for i, shape in enumerate(shapes)]
        inputs = [self.define(f"a{i}", self.spell_draw(shapes[i % 2])) for i in range(3)]
        aliases = ["a0", "a0[1:]", "a1[::2]", "a2.flatten()[:5]", "w0", "w1[:1]"]
        inputs.append(self.define("a3", self.choose.choice(aliases + [self.spell_draw(shapes[1])])))

        while len(self.lines) < LINES:
            self.try_line()
        results = self.choose.choices(self.names, k=3) + self.names[-1:] + ["torch.stack(sums)"]
        for name in [name for name in self.names if name not in results]:
            self.note_sum(name)
        self.source = "\n".join([
            *weights,
            "def make_arguments():",
            *(f"    {line}" for line in inputs + ["return a0, a1, a2, a3"]),
            "def function(a0, a1, a2, a3):",
            *(f"    {line}" for line in self.lines + [f"return {', '.join(results)}"]),
        ])
        self.scope.clear()

    def spell_draw(self, shape):
        dtype, skip = self.choose.choice(DTYPES), self.choose.choice([0, 0, 1, 3])
        return f"draw({shape}, torch.{dtype}, {skip})"

    def define(self, name, expression):
        self.scope[name] = eval(expression, self.scope)
        if 0 < self.scope[name].numel() <= MOST_ELEMENTS:
            self.names.append(name)
        return f"{name} = {expression}"

    def try_line(self):
        choose, kind = self.choose, self.choose.choice(KINDS)
        x_name = choose.choice(choose.choice([self.names, self.names[-4:]]))
        x = self.scope[x_name]
        y_name = choose.choice([name for name in self.names if self.scope[name].shape == x.shape])
        if kind is PRODUCTS and (x.dim() == 0 or max(x.shape) > 2048):
            return
        if kind is WRITES:
            # Threads would race if they wrote one element, or one that another reads.
            if 0 in x.stride():
                return
            if share_storage(x, self.scope[y_name]):
                y_name += ".clone()"

        axis = choose.randrange(max(x.dim(), 1))
        size = x.shape[axis] if x.dim() else 1
        start = choose.randrange(size)
        expression = choose.choice(kind).format(
            x=x_name, y=y_name, axis=axis, start=start, length=choose.randint(1, size - start),
            dtype=choose.choice(DTYPES),
        )
        try:
            if kind is WRITES:
                eval(expression, self.scope)
                self.lines.append(expression)
            else:
                self.lines.append(self.define(f"t{len(self.lines)}", expression))
        except (RuntimeError, IndexError):
            torch.cuda.synchronize()  # A lost device raises again, and ends the search.

        # Dropping a tensor lets PyTorch give its memory to a later one.
        temporaries = [name for name in self.names if name.startswith("t")]
        if len(temporaries) > 3 and choose.random() < 0.3:
            self.names.remove(name := choose.choice(temporaries))
            self.note_sum(name)
            self.lines.append(f"del {name}")

    def note_sum(self, name):
        """Lets a tensor that is not returned show in the results."""
        self.lines.append(f"sums.append({name}.sum(dtype=torch.float64))")

    def run(self, wrap):
        """Returns the state after each call, on weights of its own."""
        scope, states = {"torch": torch, "draw": draw}, []
        torch.manual_seed(0)
        exec(self.source, scope)
        function = wrap(scope["function"])
        for turn in range(CALLS):
            arguments = scope["make_arguments"]()
            state = {"weights": [scope["w0"], scope["w1"]], "arguments": arguments}
            state["results"] = function(*arguments)
            copies = {name: [tensor.clone() for tensor in state[name]] for name in state}
            states.append(copies | {"layout": describe_layout(state), "kept": state["results"]})
            churn(turn + 4)
        return states


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_random_program_does_what_eager_does(seed):
    program, pairs = Program(seed), []

    def accelerate(function):
        pairs.append(Pair(function, optimize=seed % 5 != 1))
        return pairs[0].fast

    expected = program.run(lambda function: function)
    try:
        assert_same(program.run(lambda function: function), expected)
    except AssertionError:
        pytest.skip("Eager PyTorch does not repeat its own results for this program")

    try:
        assert_same(program.run(accelerate), expected, "calls")
        assert pairs[0].runs == 2
    except Exception as error:
        raise AssertionError(f"This program went wrong:\n{program.source}") from error
