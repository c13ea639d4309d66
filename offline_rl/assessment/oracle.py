"""The one door to the truth: what a run may record beside its estimates."""

import time

from offline_rl.assessment.truth import Environment, Measured
from offline_rl.core.errors import InputError
from offline_rl.data.transitions import Dataset
from offline_rl.policies.base import Policy
from offline_rl.spec.schema import Spec


class Oracle:
    """True values where they can be had. Where they cannot, ``notes`` says why."""

    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        self._gamma = spec.gamma
        self._environment: Environment | None = None
        self._known: dict[str, Measured | None] = {}
        self.notes: list[str] = []
        self.seconds = 0.0
        """CPU time spent here, which is no part of a fit's cost."""
        if spec.truth.enabled and dataset.origin.env_id and dataset.origin.same_starts:
            try:
                self._environment = Environment(dataset, spec.truth.episodes, spec.force)
            except InputError as error:
                if spec.dataset.env:
                    raise
                self.notes.append(f"No true value, return or score: {error}")
        self._scored = dataset.origin.reference_scores is not None or bool(dataset.origin.task)

    def value(self, policy: Policy, share: float = 1.0) -> Measured | None:
        key = f"{policy.digest}/{share}"
        if self._environment and key not in self._known:
            began = time.process_time()
            try:
                self._known[key] = self._environment.value(policy, self._gamma, share)
            except Exception as error:  # Whatever the environment does must not cost the run.
                self._known[key] = None
                self.notes.append(f"No true value: {error}")
            self.seconds += time.process_time() - began
        return self._known.get(key)

    def scores(self, policy: Policy, share: float = 1.0) -> dict[str, float]:
        if self._environment is None or self.value(policy, share) is None:
            return {}
        began = time.process_time()
        try:
            scores = self._environment.scores(policy, share)
        except Exception as error:
            scores = {}
            self.notes.append(f"No return or score: {error}")
        self.seconds += time.process_time() - began
        if not self._scored:
            self.notes.append("No normalised score: the dataset has no reference scores.")
        return scores
