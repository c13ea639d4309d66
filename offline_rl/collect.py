"""Writes a Minari dataset from a Gymnasium environment and a mix of policies."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError

from offline_rl.config.method import NonNegative, Positive, Section
from offline_rl.config.schema import PolicySpec
from offline_rl.data.dataset import Dataset
from offline_rl.data.minari_store import folder_of, lock_for, write_minari
from offline_rl.data.spaces import Space, Vectors
from offline_rl.errors import InputError, blame
from offline_rl.files import existing
from offline_rl.inputs import kind_of, load_files
from offline_rl.policies.base import Policy, UniformPolicy
from offline_rl.policies.table_file import table_layout
from offline_rl.tasks.gym_simulator import GymSimulator, register_family
from offline_rl.tasks.logs import Noisy, collect_mixture


class Logger(Section):
    """One ``--policy`` of the command."""

    source: Annotated[str, Field(min_length=1)]
    share: Positive = 1.0
    noise: NonNegative = 0.0
    greedy: bool = False
    name: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Logger":
        options: dict[str, Any] = dict(word.partition("=")[::2] for word in words[1:])
        try:
            return cls.model_validate(options | {"source": words[0]})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"--policy {' '.join(words)}: {fault['loc'][0]} is refused. {fault['msg']}. After its "
                "source, a policy takes share=, noise=, greedy=, name=, decimal= and encoding=."
            ) from error

    def policies(self, space: Space) -> list[Policy]:
        """A folder may hold several."""
        return [Noisy(each, space, self.noise) if self.noise else each for each in self._loaded(space)]

    def _loaded(self, space: Space) -> list[Policy]:
        if self.source == "uniform":
            if isinstance(space, Vectors) and not np.isfinite(space.high - space.low).all():
                raise InputError("--policy uniform needs actions with bounds.")
            return [UniformPolicy(space)]
        kind = kind_of(existing(self.source, "--policy"))
        if (kind == "python") != bool(self.name) or (self.greedy and kind != "saved"):
            raise InputError(
                f"--policy {self.source}: a Python file needs name=FUNCTION, and no other source takes it. "
                "greedy= is for saved policies."
            )
        settings = PolicySpec(kind=kind, path=self.source, name=self.name, greedy=self.greedy)
        layout = replace(table_layout(self.decimal, self.encoding), option="{}=".format)
        return load_files(settings, layout, space)


def collect_dataset(
    dataset_id: str,
    env_id: str,
    loggers: Sequence[Logger],
    steps: int,
    seed: int = 0,
    horizon: int | None = None,
    env_kwargs: dict[str, Any] | None = None,
    reference_scores: Sequence[float] | None = None,
) -> tuple[Dataset, Path]:
    """The log, and its folder under Minari's root."""
    folder = folder_of(dataset_id)
    with lock_for(dataset_id):
        if folder.exists():
            raise InputError(f"{folder} exists, and is kept. Choose another --id, or delete it.")
        with blame(f"Environment {env_id}"):
            register_family(env_id)
            simulator = GymSimulator(env_id, env_kwargs or {})
        if not (horizon := horizon or simulator.time_limit):
            raise InputError(f"The environment {env_id} has no time limit, so it needs --horizon.")
        mix = _shared_out(steps, [(each.policies(simulator.action_space), each.share) for each in loggers])
        with blame(f"Environment {env_id}"):
            dataset = collect_mixture(dataset_id, simulator, mix, horizon, seed)
        about = {"policies": [each.model_dump() | {"source": Path(each.source).name} for each in loggers]}
        metadata: dict[str, Any] = {"dataset_id": dataset_id, "offline_rl": about | {"seed": seed}}
        metadata |= zip(("ref_min_score", "ref_max_score"), reference_scores or (), strict=False)
        write_minari(folder, dataset.transitions, simulator.stored_spec(horizon), metadata)
    return dataset, folder


def _shared_out(steps: int, groups: list[tuple[list[Policy], float]]) -> list[tuple[Policy, int]]:
    """A group's policies divide its share."""
    policies = [policy for group, _ in groups for policy in group]
    reached = np.cumsum([share / len(group) for group, share in groups for _ in group])
    counts = np.diff(np.round(steps * reached / reached[-1]).astype(int), prepend=0)
    return list(zip(policies, counts.tolist(), strict=True))
