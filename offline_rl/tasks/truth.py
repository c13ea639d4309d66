"""True values: exact where the dynamics are a table, and otherwise from rollouts."""

import math
import warnings
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from itertools import product
from typing import NamedTuple

import gymnasium
import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.dataset import Dataset, Origin
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Vectors
from offline_rl.digests import digest
from offline_rl.errors import InputError, blame
from offline_rl.files import read_json, workspace, write_json
from offline_rl.objectives.chain import Chain
from offline_rl.policies.base import Policy
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.query import query
from offline_rl.policies.table import TablePolicy
from offline_rl.tasks.base import Simulator
from offline_rl.tasks.finite import Dynamics
from offline_rl.tasks.gym_simulator import GymSimulator, installed_simulator, unmet_requirements
from offline_rl.tasks.logs import COLLECTION_VERSION
from offline_rl.tasks.reference_scores import Scoring, counts_successes, d4rl_scoring
from offline_rl.tasks.registry import OWN_ENVIRONMENTS, TASKS, make_task
from offline_rl.tasks.rollout import ends_within, returns

CACHE_FORMAT = 2
NEGLECTED_WEIGHT = 3e-4
LONGEST_ROLLOUT = 20_000
LONGEST_EPISODE = 30_000
"""An environment that has not ended an episode by now has no limit of its own. Atari's is 27,000."""

BORROWED = "The normalised score is between D4RL's returns, {:.6g} and {:.6g} in {} steps."
COUNTED_ONCE = (
    "As in the papers, the normalised score counts each goal once. The returns and the true value are in "
    "the dataset's environment, which may pay for a goal at every step."
)
D4RL_REWARD = "The normalised score uses D4RL's reward, which is not quite this environment's."
NO_REFERENCE = "No normalised score: the environment has no reference scores. See dataset.reference_scores."
LOGS_LONGEST = (
    "The environment has no time limit, so returns are over {:,} steps, the log's longest episode. "
    "dataset.time_limit sets another."
)
CUT_OFF = (
    "The environment cuts its own episodes off, and the true value counts nothing after that. An estimate "
    "takes a cut-off episode to go on, unless horizon is set."
)
VECTORISED = {"CartPole-v0": "cartpole", "CartPole-v1": "cartpole", "Pendulum-v1": "pendulum"}


class Measured(NamedTuple):
    value: float
    stderr: float


class Environment:
    """Rollouts ignore a registered time limit, as the estimators do, and take their starts from ``seed``.

    ``notes`` gathers what a reader of the returns has to know.
    """

    def __init__(self, dataset: Dataset, episodes: int | None, afresh: bool = False, seed: int = 0) -> None:
        origin, data = dataset.origin, dataset.transitions
        self._origin, self._episodes, self._afresh, self._stages = origin, episodes, afresh, data.stages
        self._seed, self._longest = seed, data.longest
        if data.observation_space.context.restricted:
            raise InputError(f"Environment {origin.env_id} does not say which actions are allowed.")
        self._simulator = _simulator(origin)
        ours, theirs = data.observation_space, self._simulator.observation_space
        size = (
            ours.size - ours.context.width if isinstance(ours, Vectors) else getattr(ours, "base", ours).size
        )
        if isinstance(ours, Vectors) != isinstance(theirs, Vectors) or (
            not data.finite and size != theirs.size
        ):
            raise InputError(f"Environment {origin.env_id} has other observations than the log.")
        spec = gymnasium.registry.get(_registered_id(origin))
        self.time_limit = data.stages or origin.time_limit or (spec.max_episode_steps if spec else None)
        """Of undiscounted returns. None while every episode has ended by itself."""
        self.notes = unmet_requirements(origin.requirements)
        self._scoring = self._d4rl_scoring()

    def _d4rl_scoring(self) -> Scoring | None:
        """None where the user's or the dataset's own references hold."""
        origin, env_id = self._origin, _registered_id(self._origin)
        has_its_own = origin.scores_given or (origin.reference_scores and not counts_successes(env_id))
        if has_its_own or self._stages or origin.own_task:
            return None
        return d4rl_scoring(env_id, origin.env_kwargs)

    def value(self, policy: Policy, gamma: float, share: float = 1.0) -> Measured:
        """``share`` below 1 asks for a quick, rougher figure."""
        if isinstance(self._simulator, Dynamics):
            return Measured(_exact_value(self._simulator, policy, gamma, self._stages), 0.0)
        steps = math.log(NEGLECTED_WEIGHT) / math.log(gamma) if 0 < gamma < 1 else gamma * math.inf
        horizon = math.ceil(min(self._stages or LONGEST_ROLLOUT, steps)) if gamma else 1
        return self._rollouts(policy, horizon, gamma, share)

    def scores(self, policy: Policy, share: float = 1.0) -> dict[str, float]:
        """Undiscounted returns within the time limit, sampling and acting greedily."""
        greedy = policy.as_greedy() if isinstance(policy, TablePolicy | NetworkPolicy) else None
        judged = policy if greedy is None or greedy.digest == policy.digest else greedy
        limit = self._limit_for({policy, judged}, share)
        returns = {each: self._rollouts(each, limit, 1.0, share) for each in {policy, judged}}
        scores = {"return": returns[policy].value}
        if greedy:
            scores["return_greedy"] = returns[judged].value
        if self._scoring:
            low, high, steps = self._scoring.reference
            self.notes.append(BORROWED.format(low, high, steps))
        elif self._origin.reference_scores:
            (low, high), steps = self._origin.reference_scores, self._origin.reference_steps or limit
        else:
            self.notes += [] if self._origin.task else [NO_REFERENCE]
            return scores
        scored = returns[judged]
        if self._scorer or (steps != limit and not self._stages):
            scored = self._rollouts(judged, steps, 1.0, share, self._scorer)
        scores["normalized_score"] = 100 * (scored.value - low) / (high - low)
        return scores | {"normalized_score_stderr": 100 * scored.stderr / (high - low)}

    @cached_property
    def _scorer(self) -> Simulator | None:
        """Where D4RL's rewards are not this environment's."""
        scoring, origin = self._scoring, self._origin
        if not scoring or (scoring.env_id, scoring.kwargs) == (_registered_id(origin), origin.env_kwargs):
            return None
        self.notes.append(COUNTED_ONCE if counts_successes(scoring.env_id) else D4RL_REWARD)
        return _simulator(Origin(env_id=scoring.env_id, env_kwargs=scoring.kwargs))

    def _limit_for(self, policies: set[Policy], share: float) -> int:
        """With no limit known, episodes run to their own end. If one has none, the log's longest serves."""
        if self.time_limit is None:
            longest = max(LONGEST_EPISODE, self._longest + 1)
            trials = product((2, max(self._count(each, share) for each in policies)), policies)
            if isinstance(self._simulator, GymSimulator) and all(
                ends_within(self._simulator, policy, episodes, longest) for episodes, policy in trials
            ):
                return longest
            self.time_limit = self._longest
            self.notes.append(LOGS_LONGEST.format(self._longest))
        return self.time_limit

    def _count(self, policy: Policy, share: float) -> int:
        learned = isinstance(policy, TablePolicy | NetworkPolicy)
        return max(2, round(share * (self._episodes or self._simulator.rollouts // (10 if learned else 1))))

    def _rollouts(
        self, policy: Policy, horizon: int, gamma: float, share: float, other: Simulator | None = None
    ) -> Measured:
        simulator, episodes = other or self._simulator, self._count(policy, share)
        asked = policy.digest, horizon, gamma, episodes, self._seed, bool(other)
        cache = workspace() / "truth" / f"{digest(COLLECTION_VERSION, self._origin.description, asked)}.json"
        stored = None
        with suppress(InputError):  # A missing or damaged file costs only the rollouts.
            stored = None if self._afresh else read_json(cache, CACHE_FORMAT)
        if not stored or not all(isinstance(stored.get(name), float) for name in Measured._fields):
            with blame(f"Environment {self._origin.env_id}"), warnings.catch_warnings(action="ignore"):
                totals = returns(simulator, policy, episodes, horizon, gamma, self._seed)
            stored = {"value": float(totals.mean()), "stderr": float(totals.std(ddof=1) / episodes**0.5)}
            stored["cut_off"] = bool(np.any(simulator.truncated()))
            # A learned policy is measured once, and a user's environment may read what no digest covers.
            if not isinstance(policy, TablePolicy | NetworkPolicy) and not self._origin.own_task:
                write_json(cache, {"format": CACHE_FORMAT, **stored})
        if stored.get("cut_off") and gamma < 1:
            self.notes.append(CUT_OFF)
        return Measured(stored["value"], stored["stderr"])


def _registered_id(origin: Origin) -> str:
    """Gymnasium's ``module:id`` without its module."""
    return (origin.env_id or "").rpartition(":")[2]


def _simulator(origin: Origin) -> Simulator:
    with blame(f"Environment {origin.env_id}"), warnings.catch_warnings(action="ignore"):
        if origin.own_task and not origin.env_given:
            return _exact_if_possible(origin.own_task.simulator())
        if origin.task in TASKS and not origin.env_given:
            return make_task(origin.task, **origin.task_options).simulator()
        env_id, kwargs = _registered_id(origin), dict(origin.env_kwargs)
        kwargs.pop("render_mode", None)
        if env_id in OWN_ENVIRONMENTS and not kwargs:
            name, options = OWN_ENVIRONMENTS[env_id]
            return make_task(name, **options).simulator()
        if env_id in VECTORISED and not kwargs:
            return make_task(VECTORISED[env_id]).simulator()
        if origin.env_given and (module := (origin.env_id or "").rpartition(":")[0]):
            import_module(module)  # The user typed it. One that a file names is never imported.
        return _exact_if_possible(installed_simulator(env_id, kwargs))


def _exact_if_possible(simulator: GymSimulator) -> Simulator:
    if all(hasattr(simulator.env.unwrapped, name) for name in ("P", "initial_state_distrib")):
        return Dynamics.of_toy_text(simulator.env)
    return simulator


def _exact_value(dynamics: Dynamics, policy: Policy, gamma: float, stages: int | None) -> float:
    states = dynamics.acting_states

    def chain(stage: int | None) -> Chain:
        seen = Observed(states, None if stage is None else np.full(len(states), stage))
        probabilities: Array = np.zeros(dynamics.shape)
        probabilities[states] = query(policy, seen, dynamics.action_space, np.random.default_rng(0))
        if probabilities[states].sum(axis=1).min() < 1 - 1e-6:
            raise InputError(f"Policy {policy.name} uses actions that the environment lacks.")
        return dynamics.process.under(probabilities.ravel(), gamma)

    if stages is None:
        return chain(None).value
    values = np.zeros(dynamics.process.states)
    for own in map(chain, reversed(range(stages))):
        values = own.policy @ (own.reward + gamma * (own.transition @ values))
    return float(dynamics.process.start @ values)
