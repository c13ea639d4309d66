"""d3rlpy's side, run in its own environment."""

import time
from typing import Any

import d3rlpy
import numpy as np
import torch

from experiments.speed import shared

QUIET = {"show_progress": False, "logger_adapter": d3rlpy.logging.NoopAdapterFactory()}
MOST_FQE_STEPS = 100_000


def _dataset(path: str) -> Any:
    with np.load(path) as file:
        arrays = [file[name] for name in ("observations", "actions", "rewards", "terminals", "timeouts")]
    return d3rlpy.dataset.MDPDataset(*arrays)


def _encoder(hidden: list[int], activation: str = "relu") -> Any:
    return d3rlpy.models.VectorEncoderFactory(hidden, activation)


def _rate(algorithm: Any, dataset: Any, steps: int) -> float:
    return shared.updates_per_second(lambda n: algorithm.fit(dataset, n, n, **QUIET), steps)


def _fqe(dataset: Any, **settings: Any) -> Any:
    """FQE backs up an algorithm's greedy action, so the stochastic target is sampled in its place."""
    target = d3rlpy.algos.DQNConfig().create("cpu")
    target.build_with_dataset(dataset)

    def sample(observations: torch.Tensor) -> torch.Tensor:
        chances = shared.target_probabilities(observations.numpy())[:, 1]
        return torch.bernoulli(torch.tensor(chances)).long()

    target.impl.predict_best_action = sample
    return d3rlpy.ope.DiscreteFQE(target, d3rlpy.ope.FQEConfig(batch_size=shared.BATCH, **settings), "cpu")


def cql(path: str, hidden: list[int], steps: int) -> float:
    encoders = {"actor_encoder_factory": _encoder(hidden), "critic_encoder_factory": _encoder(hidden)}
    config = d3rlpy.algos.CQLConfig(
        batch_size=shared.BATCH, n_action_samples=shared.SAMPLES, alpha_learning_rate=0.0, **encoders
    )
    return _rate(config.create("cpu"), _dataset(path), steps)


def _learner(name: str, hidden: list[int], **settings: Any) -> Any:
    """With standardised states, as ours has them."""
    parts = ("actor", "critic", "value") if name == "iql" else ("actor", "critic")
    encoders = {f"{part}_encoder_factory": _encoder(hidden) for part in parts}
    kind = d3rlpy.algos.IQLConfig if name == "iql" else d3rlpy.algos.TD3PlusBCConfig
    scaler = d3rlpy.preprocessing.StandardObservationScaler()
    return kind(batch_size=shared.BATCH, observation_scaler=scaler, **encoders, **settings).create("cpu")


def iql(path: str, hidden: list[int], steps: int) -> float:
    return _rate(_learner("iql", hidden), _dataset(path), steps)


def td3_bc(path: str, hidden: list[int], steps: int) -> float:
    return _rate(_learner("td3_bc", hidden), _dataset(path), steps)


def learn(path: str, algorithm: str, steps: int, seed: int) -> float:
    """With the papers' settings for locomotion. Writes ``policy.pt``, and returns the CPU seconds."""
    d3rlpy.seed(seed)
    settings = {"action_scaler": d3rlpy.preprocessing.MinMaxActionScaler()}
    if algorithm == "iql":
        cosine = d3rlpy.optimizers.CosineAnnealingLRFactory(T_max=steps)
        settings["actor_optim_factory"] = d3rlpy.optimizers.AdamFactory(lr_scheduler_factory=cosine)
        settings["reward_scaler"] = d3rlpy.preprocessing.ReturnBasedRewardScaler(multiplier=1000.0)
    learner, dataset = _learner(algorithm, [256, 256], **settings), _dataset(path)
    seconds = shared.cpu_seconds(lambda: learner.fit(dataset, steps, steps, **QUIET))
    learner.save_policy("policy.pt")
    return seconds


def discrete_cql(path: str, hidden: list[int], steps: int) -> float:
    config = d3rlpy.algos.DiscreteCQLConfig(batch_size=shared.BATCH, encoder_factory=_encoder(hidden))
    return _rate(config.create("cpu"), _dataset(path), steps)


def fqe(path: str, hidden: list[int], steps: int) -> float:
    dataset = _dataset(path)
    return _rate(_fqe(dataset, encoder_factory=_encoder(hidden, "swish")), dataset, steps)


def seconds_to_estimate(path: str, truth: float, seed: int) -> float:
    """At its defaults, stopped by the truth at the first check that is within the tolerance."""
    d3rlpy.seed(seed)
    dataset = _dataset(path)
    estimator, starts = _fqe(dataset), np.array([episode.observations[0] for episode in dataset.episodes])
    began = time.process_time()
    for _ in estimator.fitter(dataset, MOST_FQE_STEPS, 500, **QUIET):
        q = np.column_stack([estimator.predict_value(starts, np.full(len(starts), a)) for a in (0, 1)])
        if abs((q * shared.target_probabilities(starts)).sum(1).mean() / truth - 1) <= shared.TOLERANCE:
            return time.process_time() - began
    return float("nan")


if __name__ == "__main__":
    shared.serve({f.__name__: f for f in (cql, iql, td3_bc, learn, discrete_cql, fqe, seconds_to_estimate)})
