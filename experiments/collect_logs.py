"""Collects the Minari datasets of a learners' study, as ``offline-rl-collect`` does."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from experiments.trust.actors import zoo_actor
from experiments.trust.cases import DOPE_MEDIUM, TRANSITIONS
from offline_rl.collect import Logger, collect_dataset
from offline_rl.data.minari_store import folder_of
from offline_rl.tasks.gym_simulator import GymSimulator
from offline_rl.tasks.rollout import returns

ACTORS = str(Path(__file__).with_name("loggers.py"))


class Log(NamedTuple):
    dataset_id: str
    env_id: str
    loggers: list[Logger]
    steps: int
    reference_scores: list[float] | None = None


def from_random() -> Iterator[Log]:
    for task, env_id in (("pendulum", "Pendulum-v1"), ("reacher", "Reacher-v5")):
        yield Log(f"offline_rl/{task}/random-v0", env_id, [Logger(source="uniform")], 100_000)


def replay() -> Iterator[Log]:
    """Equal shares of DOPE's policies up to the medium one, each with two levels of noise."""
    for task, last in DOPE_MEDIUM.items():
        names = [f"dope_{task}_{number}" for number in range(last + 1)]
        mix = [Logger(source=ACTORS, name=name, noise=noise) for name in names for noise in (0.1, 0.3)]
        yield Log(f"offline_rl/{task.lower()}/replay-v0", f"{task}-v4", mix, TRANSITIONS)


def halfcheetah() -> Iterator[Log]:
    """The RL Baselines3 Zoo's SAC actor with noise. It scores 100 with none, and 0 with nothing else."""
    dataset_id, env_id = "offline_rl/halfcheetah/medium-v0", "HalfCheetah-v5"
    if folder_of(dataset_id).exists():
        return
    logger = Logger(source=ACTORS, name="sac_HalfCheetah", noise=0.25)
    actors = (zoo_actor("HalfCheetah", "sac", 1.0, noise) for noise in (1e3, 0.0))
    scores = [float(returns(GymSimulator(env_id, {}), each, 10, 1000, 1.0, seed=0).mean()) for each in actors]
    yield Log(dataset_id, env_id, [logger], 300_000, scores)


def main() -> None:
    studies = {study.__name__: study for study in (from_random, replay, halfcheetah)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    for wanted in studies[parser.parse_args().study]():
        if not folder_of(wanted.dataset_id).exists():
            log, _ = collect_dataset(**wanted._asdict())
            print(f"{wanted.dataset_id}: mean return {log.returns.mean():.1f}")


if __name__ == "__main__":
    main()
