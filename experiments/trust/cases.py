"""Each study's logs and targets, with their true values. They are made once, and kept in the workspace."""

import pickle
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

import offline_rl
from experiments.trust.actors import dope_actor, zoo_actor
from offline_rl.config.composing import compose
from offline_rl.data.dataset import Dataset, Origin
from offline_rl.files import staged, workspace
from offline_rl.fitting import fit
from offline_rl.policies.base import Policy
from offline_rl.policies.network import NetworkPolicy
from offline_rl.tasks.gym_simulator import GymSimulator
from offline_rl.tasks.logs import collect_mixture
from offline_rl.tasks.truth import Environment, Measured

LOGS = {
    "learned": ("cartpole", "pendulum", "reacher"),
    "near": ("Hopper", "HalfCheetah"),
    "dope": ("Hopper medium", "Hopper replay", "HalfCheetah medium", "HalfCheetah replay"),
    "continuous": ("cartpole", "pendulum", "reacher"),
}
QUALITIES = {"cartpole": (0.35, 0.5, 0.6), "pendulum": (0.5, 0.7, 0.9), "reacher": (0.3, 0.6, 0.8)}
BUDGETS = (200, 500, 1500, 4000)
DOPE_MEDIUM = {"Hopper": 3, "HalfCheetah": 1}
TRANSITIONS = 200_000
ROLLOUTS = {"cartpole": 4000, "pendulum": 4000, "reacher": 200, "Hopper": 200, "HalfCheetah": 60}


@dataclass(frozen=True)
class Case:
    log: Dataset
    """With no environment, so that a run on it measures no truth of its own."""
    gamma: float
    targets: list[Policy]
    truths: list[Measured]


def case(study: str, log: str, seed: int) -> Case:
    file = workspace() / "cases" / f"{study} {log} {seed}.pickle"
    if not file.exists():
        with warnings.catch_warnings(action="ignore"):
            maker = {"learned": _learned, "near": _near, "dope": _dope, "continuous": _continuous}[study]
            dataset, gamma, targets = maker(log, seed)
            environment = Environment(dataset, ROLLOUTS[log.split()[0]])
            truths = [environment.value(target, gamma) for target in targets]
        bare = Dataset(f"{study} {log}", dataset.transitions, dataset.returns)
        with staged(file) as draft:
            draft.write_bytes(pickle.dumps(Case(bare, gamma, targets, truths)))
    made: Case = pickle.loads(file.read_bytes())
    return made


Made = tuple[Dataset, float, list[Policy]]


def _continuous(task: str, seed: int) -> Made:
    log = offline_rl.load_dataset(task, seed=seed, store=False)
    return log, 0.99, [offline_rl.load_policy("reference", log, quality=q) for q in QUALITIES[task]]


def _learned(task: str, seed: int) -> Made:
    log, targets = offline_rl.load_dataset(task, seed=seed, store=False), []
    for number, (algorithm, steps) in enumerate(product(("cql", "bc", "optidice"), BUDGETS)):
        spec = compose({"algorithm": algorithm, "solver.steps": steps, "seed": 100 * seed + number})
        policy = fit(offline_rl.Problem.of(spec, log.transitions)).policy
        assert isinstance(policy, NetworkPolicy)
        targets.append(replace(policy, name=f"{algorithm} {steps}"))
    return log, 0.99, list(targets)


def _near(task: str, seed: int) -> Made:
    rng = np.random.default_rng(seed)

    def actors(count: int, gains: tuple[float, float], noises: tuple[float, float]) -> list[Policy]:
        pairs = zip(np.linspace(*gains, count), rng.permutation(np.linspace(*noises, count)), strict=True)
        return [zoo_actor(task, ("sac", "tqc")[n % 2], *pair) for n, pair in enumerate(pairs)]

    log = _mixture(f"{task}-v5", actors(8, (0.5, 1), (0.15, 0.8)), 500, seed)
    return log, 0.99, actors(7, (0.4, 1), (0.05, 0.7))


def _dope(name: str, seed: int) -> Made:
    task, kind = name.split()
    last = DOPE_MEDIUM[task]
    loggers = [dope_actor(task, last)]
    if kind == "replay":
        loggers = [dope_actor(task, number, noise) for number in range(last + 1) for noise in (0.1, 0.3)]
    return _mixture(f"{task}-v4", loggers, 1000, seed), 0.995, [dope_actor(task, n) for n in range(11)]


def _mixture(env_id: str, loggers: Sequence[Policy], horizon: int, seed: int) -> Dataset:
    """An equal number of steps from each policy; the last episode of each is cut off there."""
    mix = [(policy, TRANSITIONS // len(loggers)) for policy in loggers]
    log = collect_mixture(env_id, GymSimulator(env_id, {}), mix, horizon, seed)
    return replace(log, origin=Origin(env_id=env_id))
