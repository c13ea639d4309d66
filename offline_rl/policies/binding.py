"""Fits a policy to the log that it is about to meet: its columns, its actions and its identity."""

import numpy as np

from offline_rl.arrays import Array, chunks, subsample
from offline_rl.data.observed import Observed
from offline_rl.data.sheet import has_own_names, key
from offline_rl.data.spaces import Labels, Space, Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.digests import digest
from offline_rl.errors import InputError
from offline_rl.policies.base import Policy
from offline_rl.policies.contents import contents_digest
from offline_rl.policies.query import column_labels, named_columns

BATCH, PROBES_OFF_THE_LOG = 65_536, 2000


class Bound(Policy):
    """``inputs`` and ``outputs`` pick the log's columns for the policy, and the policy's for the log."""

    def __init__(self, policy: Policy, inputs: Array | None = None, outputs: Array | None = None) -> None:
        self._policy, self._inputs, self._outputs = policy, inputs, outputs
        self.name, self.actions, self.learned_from = policy.name, policy.actions, policy.learned_from
        self.digest, self._source = digest(policy.digest, inputs, outputs), policy.source_digest

    @property
    def source_digest(self) -> str:
        return self._source

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        return _picked(self._policy(_picked(observations, self._inputs), rng), self._outputs)

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        return _picked(self._policy.act(self._arranged(seen), rng), self._outputs)

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        return self.density(Observed(observations), actions)

    def density(self, seen: Observed, actions: Array) -> Array | None:
        back = None if self._outputs is None else self._outputs.argsort()
        return self._policy.density(self._arranged(seen), _picked(actions, back))

    def _arranged(self, seen: Observed) -> Observed:
        """A DataFrame's columns are found by name anyway."""
        if self._inputs is None or not isinstance(seen.values, np.ndarray):
            return seen
        return seen.with_values(seen.values[:, self._inputs])


def _picked(values: Array, columns: Array | None) -> Array:
    return values if columns is None else values[:, columns]


def bind(policy: Policy, data: Transitions, kept: bool) -> Policy:
    """``kept`` says whether anything is going to be stored under the policy's digest."""
    known, own_actions = policy.columns
    logged, logged_actions = _names(data.observation_space), _names(data.action_space)
    inputs = _positions(policy, known, logged, "observation")
    outputs = _positions(policy, logged_actions, own_actions, "action")
    opaque = kept and not policy.digest_is_whole
    if inputs is None and outputs is None and not opaque:
        return policy
    bound = Bound(policy, inputs, outputs)
    if opaque:
        answers = _answers(bound, data)  # First, since a policy may load its weights when it is called.
        bound.digest = digest(bound.digest, answers, contents_digest(policy.implementation))
    return bound


def _names(space: Space) -> tuple[str, ...]:
    return space.names if isinstance(space, Vectors) else ()


def _positions(policy: Policy, wanted: tuple[str, ...], given: tuple[str, ...], what: str) -> Array | None:
    """None where the order is right, or where a side has no names of its own and only the order can tell."""
    index = {key(name): position for position, name in enumerate(given)}
    missing = [name for name in wanted if key(name) not in index]
    nameless = len(missing) == len(wanted) and not (has_own_names(wanted) and has_own_names(given))
    if (
        nameless
        or (what == "action" and len(wanted) == len(given) == 1)
        or list(map(key, wanted)) == list(map(key, given))
    ):
        return None
    if missing:
        raise InputError(
            f"Policy {policy.name} and the log have different {what} columns: {', '.join(missing[:10])} "
            f"is not among {', '.join(given[:20])}."
        )
    return np.array([index[key(name)] for name in wanted])


def _answers(policy: Policy, data: Transitions) -> list[str]:
    """At every state of the log, and at some beyond it, where rollouts may go."""
    space, rng = data.observation_space, np.random.default_rng(0)

    def answer(states: Array) -> str:
        given = policy.act(Observed.of(space, states), rng)
        output = np.asarray(given)
        return digest(
            output.astype(str) if output.dtype == object else output, list(getattr(given, "columns", ()))
        )

    logged = [data.obs, data.next_obs[data.last_rows][~data.terminated[data.last_rows]], data.starts]
    if isinstance(space, Labels):
        logged, beyond = [np.flatnonzero(np.bincount(data.obs))], np.arange(space.size)
    else:
        sample = data.obs[subsample(len(data), PROBES_OFF_THE_LOG, rng)]
        beyond = sample + rng.permutation(sample) - rng.permutation(sample)
    parts = [states[part] for states in logged for part in chunks(len(states), BATCH)]
    found = [answer(states) for states in parts]
    for part in chunks(0 if data.discrete_actions else len(data), BATCH):
        found.append(digest(policy.density(Observed.of(space, data.obs[part]), data.actions[part])))
    try:
        with np.errstate(all="ignore"):
            return [*found, answer(beyond)]
    except Exception:  # It need not be defined there.
        return found


def alignment_notes(policy: Policy, data: Transitions) -> list[str]:
    """How the policy's columns were matched with the log's, where their names could not settle it."""
    notes, known, logged = [], policy.columns[0], _names(data.observation_space)
    if known and logged and not set(map(key, known)) & set(map(key, logged)):
        notes.append(
            f"Policy {policy.name} knows the columns {', '.join(known[:10])}, and is given "
            f"{', '.join(logged[:10])} in their place, in this order."
        )
    space = data.action_space
    if isinstance(space, Labels):
        labels = column_labels(policy, space)
        unlogged, unnamed = set(labels) - set(space.labels), set(space.labels) - set(labels)
        if policy.actions is None and labels != tuple(range(len(labels))) and _gives_columns(policy, data):
            notes.append(
                f"The policy's columns are read as the actions {list(labels[:12])}, in this order. "
                "If it has another, list it in policy.actions."
            )
        elif unlogged and unnamed:
            notes.append(
                f"Policy {policy.name} has the actions {sorted(unlogged, key=str)[:6]}, which the log lacks, "
                f"and not the log's {sorted(unnamed, key=str)[:6]}. Check their spelling and numbering."
            )
    return notes


def _gives_columns(policy: Policy, data: Transitions) -> bool:
    assert isinstance(data.action_space, Labels)
    answer = policy.act(Observed.of(data.observation_space, data.obs[:2]), np.random.default_rng(0))
    return np.shape(answer)[1:] > (1,) and not named_columns(answer, data.action_space)
