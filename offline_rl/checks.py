"""One suite of checks that any estimator or learner can be put through."""

import copy
import math
import signal
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offline_rl import api, inputs, signals
from offline_rl.arrays import Array
from offline_rl.config.composing import compose
from offline_rl.config.method import Method, Tags
from offline_rl.config.routing import ITERATIVE
from offline_rl.config.schema import Spec
from offline_rl.data.dataset import Dataset
from offline_rl.data.observed import Observed
from offline_rl.data.transitions import Transitions
from offline_rl.errors import Interrupted, InvalidCombination
from offline_rl.fitting import fit
from offline_rl.policies.base import Policy
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.table import TablePolicy
from offline_rl.problem import Fit, Problem
from offline_rl.progress import Observer
from offline_rl.routes import routed

LOGS = ("labels", "vectors", "continuous actions")
GAMMA, EPISODES, LENGTH = 0.5, 400, 8
TARGET_LEAN = 0.5
"""The target's mean action. The log's is 0, and the best is 1."""
TOLERANCE = 0.15
"""As a share of the distance between the logging policy's value and the target's."""
SHORT_RUN = 120


def check_algorithm(algorithm: str | Method, settings: Mapping[str, Any] | None = None) -> list[str]:
    """Run every check on three small logs, and return the names of those that applied.

    Raises ``AssertionError`` with all the failures. ``settings`` are as for ``evaluate``; give
    ``solver.steps`` to shorten training. A kind of log that the method refuses is left out.
    """
    spec = compose({"algorithm": algorithm, "gamma": GAMMA, **(settings or {})})
    passed, failures, refusals = [], [], []
    for kind in LOGS:
        trial = _Trial(spec, kind)
        try:
            routed(spec, trial.data)
        except InvalidCombination as refusal:
            refusals.append(f"{kind}: {refusal}")
            continue
        for check in (_leaves_the_log_alone, _finds_the_answer, _repeats, _honours_weights, _saves, _resumes):
            name = f"{check.__name__.strip('_').replace('_', ' ')} on {kind}"
            try:
                passed += [name] * (check(trial) is not NotImplemented)
            except InvalidCombination as refusal:
                refusals.append(f"{kind}: {refusal}")
                break
            except Exception as error:
                failures.append(f"{name}: {error if isinstance(error, AssertionError) else repr(error)}")
    if failures or not passed:
        faults = failures or ["it refuses every log", *refusals]
        raise AssertionError("\n- ".join([f"{spec.algorithm.name} fails:", *faults]))
    return passed


class _Leaning:
    """The target for continuous actions: uniform up to 1, with the mean ``TARGET_LEAN``."""

    def sample(self, observations: Array) -> Array:
        return np.random.uniform(2 * TARGET_LEAN - 1, 1, (len(observations), 1))  # noqa: NPY002

    def log_prob(self, observations: Array, actions: Array) -> Array:
        return np.where(actions[:, 0] >= 2 * TARGET_LEAN - 1, -math.log(2 - 2 * TARGET_LEAN), -np.inf)


@dataclass
class _Trial:
    """The next state is the action, and each is paid once: so the right action earns now and next time.

    With a mean action m, and starts of mean 0, the value is m (1 + γ)/(1 − γ).
    """

    spec: Spec
    kind: str

    @cached_property
    def dataset(self) -> Dataset:
        rng, shape = np.random.default_rng(0), (EPISODES, LENGTH + 1)
        continuous = self.kind == "continuous actions"
        moves = rng.uniform(-1, 1, shape) if continuous else rng.choice([-1.0, 1.0], shape)
        moves[EPISODES // 2 :] = -moves[: EPISODES // 2]
        before, after = moves[:, :-1].ravel(), moves[:, 1:].ravel()
        episode, step = np.divmod(np.arange(len(after)), LENGTH)
        columns = {"episode": episode, "step": step, "reward": before + after, "terminated": 0}
        if self.kind == "labels":
            columns |= {"state": before.astype(int), "next_state": after.astype(int)}
        else:
            seen = moves + rng.normal(0, 0.05, shape)
            columns |= {"obs_0": seen[:, :-1].ravel(), "next_obs_0": seen[:, 1:].ravel()}
        columns |= {"action_0": after} if continuous else {"action": (after > 0).astype(int)}
        return api.load_dataset(pd.DataFrame(columns).assign(propensity=0.5))

    @property
    def data(self) -> Transitions:
        return self.dataset.transitions

    @cached_property
    def target(self) -> Policy:
        if not self.data.discrete_actions:
            return api.load_policy(_Leaning())
        chances = [(1 - TARGET_LEAN) / 2, (1 + TARGET_LEAN) / 2]
        return api.load_policy(lambda observations: np.tile(chances, (len(observations), 1)))

    @cached_property
    def tags(self) -> Tags:
        return Problem.of(self.spec, self.data).tags

    @cached_property
    def iterative(self) -> bool:
        return routed(self.spec, self.data).solver.name in ITERATIVE

    @cached_property
    def full(self) -> Fit:
        return self.fit()

    @cached_property
    def short(self) -> Fit:
        return self.fit(short=True) if self.iterative else self.full

    def fit(
        self, data: Transitions | None = None, short: bool = False, observer: Observer | None = None
    ) -> Fit:
        spec = self.spec.changed("solver", steps=SHORT_RUN) if short and self.iterative else self.spec
        named = inputs.load_named_policies(spec, self.dataset)
        return fit(Problem.of(spec, data or self.data, None if spec.learns else self.target, observer, named))

    def answers(self, policy: Policy) -> Array:
        return policy.act(Observed.of(self.data.observation_space, self.data.obs), np.random.default_rng(0))

    def mean_action(self, policy: Policy | None) -> float:
        assert policy is not None
        answers = self.answers(policy)
        if not self.data.discrete_actions:
            return float(answers.mean())
        return float(answers.mean(axis=0) @ [2 * int(label) - 1 for label in policy.actions or (0, 1)])

    def same(self, one: Fit, other: Fit) -> bool:
        if (
            one.policy
            and other.policy
            and not np.array_equal(self.answers(one.policy), self.answers(other.policy))
        ):
            return False
        return bool(np.array_equal(one.estimate, other.estimate, equal_nan=True))


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _judge(trial: _Trial, fitted: Fit, sign: int = 1) -> None:
    """``sign`` is that of the rewards that count."""
    if trial.spec.learns:
        mean = sign * trial.mean_action(fitted.policy)
        _require(mean > 0.3, f"its policy's mean action is {mean:.2f} of the best; the log's is 0")
        return
    truth = sign * TARGET_LEAN * (1 + GAMMA) / (1 - GAMMA)
    error = (fitted.estimate - truth) / abs(truth)
    lowest = -1.0 if trial.tags.lower_bound else -TOLERANCE
    _require(lowest < error < TOLERANCE, f"its estimate is {fitted.estimate:.3g}, and the value {truth:.3g}")


def _judge_training(fitted: Fit) -> None:
    """On so small a task, a solve on the last layer finds the answer from untrained features too."""
    truth = TARGET_LEAN * (1 + GAMMA) / (1 - GAMMA)
    own = fitted.measures.get("td_estimate", truth)
    _require(
        abs(own - truth) < truth / 2, f"its trained Q's estimate is {own:.3g}, and the value {truth:.3g}"
    )


def _leaves_the_log_alone(trial: _Trial) -> None:
    data = copy.deepcopy(trial.data)
    trial.fit(data, short=True)
    _require(replace(data).digest == trial.data.digest, "fit changed problem.data")


def _finds_the_answer(trial: _Trial) -> None:
    if not trial.tags.imitates:
        _judge(trial, trial.full)
        _judge_training(trial.full)
    else:  # An imitator is shown good actions only.
        data = trial.data
        good = data.actions.ravel() > 0
        _judge(trial, trial.fit(data.reweighted(good + 1e-9, np.ones(data.episodes))))


def _repeats(trial: _Trial) -> None:
    _require(trial.same(trial.short, trial.fit(short=True)), "one seed gave two results")


def _honours_weights(trial: _Trial) -> object:
    """Intervals resample by weights. Here the episodes without weight pay the opposite of the others."""
    if trial.tags.imitates:
        return NotImplemented
    # A learner would follow the majority anyway, so for it most episodes are of that kind.
    data, counted = trial.data, (np.arange(EPISODES) % 4 == 0) == trial.spec.learns
    rows = counted[data.episode]
    flipped = replace(data, rewards=np.where(rows, -data.rewards, data.rewards))
    _judge(trial, trial.fit(flipped.reweighted(1.0 * rows, 1.0 * counted)), sign=-1)
    return None


def _saves(trial: _Trial) -> object:
    policy = trial.short.policy
    if not isinstance(policy, TablePolicy | NetworkPolicy):
        return NotImplemented
    with tempfile.TemporaryDirectory() as folder:
        api.save_policy(policy, Path(folder) / "policy")
        opened = api.load_policy(Path(folder) / "policy")
    _require(np.allclose(trial.answers(opened), trial.answers(policy), atol=1e-4), "the saved policy differs")
    return None


class _Stopper(Observer):
    def __init__(self, checkpoint: Path, stops: bool) -> None:
        self.checkpoint, self._stops = checkpoint, stops

    def advance(self, step: int, total: int) -> None:
        if self._stops and total == SHORT_RUN and total // 3 <= step < total:
            signal.raise_signal(signal.SIGTERM)


def _resumes(trial: _Trial) -> object:
    if not trial.iterative:
        return NotImplemented
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "checkpoint.pt"
        with signals.handling(lambda *_: None), suppress(Interrupted):
            trial.fit(short=True, observer=_Stopper(checkpoint, stops=True))
        resumed = trial.fit(short=True, observer=_Stopper(checkpoint, stops=False))
    advice = "keep all that changes during training in parameters or buffers"
    _require(trial.same(trial.short, resumed), f"a stopped and resumed run differs: {advice}")
    return None
