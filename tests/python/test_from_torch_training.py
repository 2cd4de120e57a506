# SPDX-License-Identifier: LGPL-2.1-or-later
"""Training through from_torch() ends on eager's weights."""

import pytest
from support import needs_gpu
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
