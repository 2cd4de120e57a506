# SPDX-License-Identifier: LGPL-2.1-or-later
"""Training through from_torch() ends on eager's weights."""

import pytest
from support import Cug, needs_gpu
from torch_support import Pair, assert_same, churn, nn, randn, torch

pytestmark = needs_gpu
STEPS = 20

OPTIMIZERS = {
    "adam": lambda weights: torch.optim.Adam(weights, 0.01, capturable=True),
    "fused": lambda weights: torch.optim.AdamW(weights, 0.01, capturable=True, fused=True),
    "momentum": lambda weights: torch.optim.SGD(weights, 0.01, momentum=0.9),
}


class Trainer:
    def __init__(self, optimizer):
        torch.manual_seed(1)
        self.model = nn.Sequential(
            nn.Linear(24, 96), nn.BatchNorm1d(96), nn.ReLU(), nn.Dropout(0.25),
            nn.Linear(96, 96), nn.LayerNorm(96), nn.GELU(), nn.Dropout(0.1), nn.Linear(96, 3),
        ).to("cuda")
        self.optimizer = OPTIMIZERS[optimizer](self.model.parameters())

    def backward(self, x, target):
        loss = nn.functional.mse_loss(self.model(x), target)
        loss.backward()
        return loss.detach()

    def descend(self, x, target):
        loss = self.backward(x, target)
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        return loss

    def clear_and_descend(self, x, target):
        self.optimizer.zero_grad()
        return self.descend(x, target)

    def descend_and_clear(self, x, target):
        loss = self.descend(x, target)
        self.optimizer.zero_grad()
        return loss

    def get_state(self):
        return {
            "model": dict(self.model.state_dict()),
            "gradients": [weight.grad for weight in self.model.parameters()],
            "optimizer": self.optimizer.state_dict()["state"],
            "next numbers": randn(8),
        }


def check_training(method, loop, optimizer="adam", most_runs=4):
    """loop(trainer, call) is one step, in which call() runs the method on a new batch."""
    def train(is_fast):
        trainer, losses = Trainer(optimizer), []
        pair = Pair(getattr(trainer, method))
        function = pair.fast if is_fast else pair.eager
        for turn in range(STEPS):
            loop(trainer, lambda: losses.append(function(randn(64, 24), randn(64, 3))))
            churn(turn)
        return trainer.get_state() | {"losses": losses}, pair.runs

    expected, _ = train(is_fast=False)
    assert_same(train(is_fast=False)[0], expected, "eager's second training")
    actual, runs = train(is_fast=True)
    assert_same(actual, expected)
    # The first step finds no gradients and no state, so it may have a key of its own.
    assert 2 <= runs <= most_runs


def check_scenario(train):
    """train(wrap) makes a model, wraps its steps, and returns the weights. Gives the runs."""
    def accelerate(function):
        pairs.append(Pair(function))
        return pairs[-1].fast

    pairs, outcomes = [], []
    for wrap in accelerate, lambda function: function:
        torch.manual_seed(1)
        outcomes.append(train(wrap))
    assert_same(*outcomes)
    return sum(pair.runs for pair in pairs)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("method", ["clear_and_descend", "descend_and_clear"])
def test_a_whole_step_is_one_function(method, optimizer):
    check_training(method, lambda trainer, call: call(), optimizer)


@pytest.mark.parametrize("set_to_none", [True, False])
def test_gradients_are_cleared_outside(set_to_none):
    def loop(trainer, call):
        trainer.optimizer.zero_grad(set_to_none)
        call()

    check_training("descend", loop)


@pytest.mark.parametrize("set_to_none", [True, False])
@pytest.mark.parametrize("batches", [1, 3])
def test_gradients_accumulate_for_an_optimizer_outside(batches, set_to_none):
    def loop(trainer, call):
        trainer.optimizer.zero_grad(set_to_none)
        for _ in range(batches):
            call()
        trainer.optimizer.step()

    check_training("backward", loop, most_runs=5)


def test_evaluating_between_steps_disturbs_nothing():
    def loop(trainer, call):
        call()
        with torch.no_grad():
            trainer.model.eval()(randn(5, 24))
        trainer.model.train()

    check_training("clear_and_descend", loop)


def test_a_gradient_that_was_kept_is_not_overwritten():
    weight, kept = nn.Parameter(randn(64)), []
    pair = Pair(lambda x: (weight * x).sum().backward())
    for _ in range(5):
        weight.grad, x = None, randn(64)
        pair.fast(x)
        kept.append((weight.grad, x))
    assert_same(*zip(*kept))
    assert pair.runs == 2


def test_an_argument_gets_its_gradient():
    pair = Pair(lambda x: (x * x).sum().backward())
    for _ in range(5):
        x = randn(64, requires_grad=True)
        pair.fast(x)
        assert_same(x.grad, 2 * x.detach())
    assert pair.runs == 2


@pytest.mark.parametrize("clears", [False, True])
def test_the_optimizer_alone_may_be_inside(clears):
    def train(wrap):
        model = nn.Linear(8, 8).to("cuda")
        optimizer = torch.optim.SGD(model.parameters(), 0.1)

        @wrap
        def update():
            optimizer.step()
            if clears:
                optimizer.zero_grad()

        for _ in range(6):
            model(randn(4, 8)).square().sum().backward()
            update()
            if not clears:
                optimizer.zero_grad()
        return dict(model.state_dict())

    assert check_scenario(train) <= 3


def test_an_optimizers_parameters_may_take_turns_as_the_argument():
    def train(wrap):
        codes = [nn.Parameter(randn(64)) for _ in range(3)]
        optimizer = torch.optim.SGD(codes, 0.1)

        @wrap
        def step(code, target):
            optimizer.zero_grad()
            (code - target).square().sum().backward()
            optimizer.step()

        for code in codes * 4:
            step(code, randn(64))
        return codes

    check_scenario(train)


def test_two_steps_may_switch_requires_grad_inside():
    def train(wrap):
        generator, critic = nn.Linear(8, 8).to("cuda"), nn.Linear(8, 1).to("cuda")

        def make_step(learner, other):
            optimizer = torch.optim.SGD(learner.parameters(), 0.01)

            def step(noise):
                learner.requires_grad_(True)
                other.requires_grad_(False)
                optimizer.zero_grad()
                critic(generator(noise)).square().mean().backward()
                optimizer.step()

            return wrap(step)

        for step in [make_step(generator, critic), make_step(critic, generator)] * 10:
            step(randn(4, 8))
        return dict(generator.state_dict()), dict(critic.state_dict())

    assert check_scenario(train) <= 8


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_a_checkpoint_repeats_its_dropout_after_pytorchs_own_graph_has_drawn(is_reentrant):
    from torch.utils.checkpoint import checkpoint

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.rand(64, device="cuda")

    def train(wrap):
        model = nn.Sequential(nn.Linear(32, 32), nn.Dropout(0.5), nn.Linear(32, 32)).to("cuda")
        optimizer = OPTIMIZERS["momentum"](model.parameters())

        @wrap
        def step(x):
            optimizer.zero_grad()
            y = checkpoint(model, x.detach().requires_grad_(), use_reentrant=is_reentrant)
            y.square().mean().backward()
            optimizer.step()

        for _ in range(6):
            step(randn(8, 32))
        return dict(model.state_dict()), randn(4)

    assert check_scenario(train) <= 3


@pytest.mark.parametrize("tracked", ["argument", "weight"])
def test_differentiating_an_argument_that_a_replay_has_changed_raises(tracked):
    weight = nn.Parameter(randn(64))
    fast = Cug.from_torch(lambda x: x.relu_() if tracked == "argument" else x.mul_(weight))

    def compute_loss():
        x = randn(64) * weight if tracked == "argument" else randn(64)
        return (fast(x) + weight).sum()

    compute_loss()
    for _ in range(3):
        loss = compute_loss()
        with pytest.raises(RuntimeError, match="from_torch"):
            loss.backward()
