"""Which models, solvers, regularizers, options and outputs each objective has.

An algorithm is a file in ``conf/algorithm`` that names one of these objectives.
"""

from dataclasses import dataclass
from typing import NamedTuple

Routes = dict[str, tuple[str, ...]]

EXACT, GRADIENT, BOTH = ("exact",), ("gradient",), ("exact", "gradient")
EVERY_MODEL: Routes = {"table": BOTH, "neighbors": EXACT, "features": EXACT, "mlp": GRADIENT}
FINITE_MODELS: Routes = {"table": EXACT, "neighbors": EXACT}
EXACT_MODELS: Routes = {**FINITE_MODELS, "features": EXACT}
TRAINED: Routes = {"table": GRADIENT, "mlp": GRADIENT}
TABLE_OR_MLP: Routes = {"table": BOTH, "mlp": GRADIENT}


@dataclass(frozen=True)
class Objective:
    routes: Routes
    """Solvers by model, the default first. Empty for a method that fits nothing."""
    outputs: tuple[str, ...] = ()
    """Among ``q`` (it stands for the policy's Q), ``ratio`` and ``policy``."""
    options: tuple[str, ...] = ()
    regularizers: tuple[str, ...] = ("none",)
    has_divergence: bool = False
    """Whether it has one even with ``regularizer=none``."""
    needs_propensities: bool = False

    @property
    def learns(self) -> bool:
        return "policy" in self.outputs


OBJECTIVES: dict[str, Objective] = {
    "q_lp": Objective(FINITE_MODELS, ("q", "ratio")),
    "d_lp": Objective(FINITE_MODELS, ("q", "ratio")),
    "lagrangian": Objective(
        {**EVERY_MODEL, "table": (*BOTH, "mirror_prox")},
        ("ratio",),
        ("alpha", "use_reward", "positive", "normalize"),
        ("none", "dual", "primal"),
    ),
    "fenchel": Objective(EVERY_MODEL, ("ratio",), has_divergence=True),
    "mwl": Objective(EVERY_MODEL, ("ratio",), ("discriminator",)),
    "mql": Objective(EVERY_MODEL, ("q",), ("discriminator",)),
    "fqe": Objective(EVERY_MODEL, ("q",)),
    "state_ratio": Objective({"table": EXACT}, ("ratio",), needs_propensities=True),
    "importance_sampling": Objective({}, (), ("per_decision", "weighted"), needs_propensities=True),
    "doubly_robust": Objective(EXACT_MODELS, (), ("weighted",), needs_propensities=True),
    "cql_eval": Objective(TABLE_OR_MLP, ("q",), ("alpha", "bound", "mu", "confidence")),
    "auto": Objective({}, ("ratio",)),
    "lagrangian_pg": Objective(TRAINED, ("policy", "ratio")),
    "algaedice": Objective(TABLE_OR_MLP, ("policy", "ratio"), ("alpha", "form"), has_divergence=True),
    "optidice": Objective(TABLE_OR_MLP, ("policy", "ratio"), ("alpha",), has_divergence=True),
    "control_lp": Objective({"table": ("exact", "mirror_prox")}, ("policy", "ratio"), ("criterion",)),
    "cql": Objective(
        TRAINED,
        ("policy", "q"),
        ("alpha", "backup", "threshold", "temperature", "gradient", "samples"),
        ("none", "uniform_prior", "policy_prior"),
    ),
    "bc": Objective(TABLE_OR_MLP, ("policy",)),
}


class Shape(NamedTuple):
    """What the choice of a model needs to know about a log."""

    discrete_states: bool
    discrete_actions: bool

    @property
    def finite(self) -> bool:
        return self.discrete_states and self.discrete_actions


FINITE_TASKS = ("gridworld", "taxi", "four_rooms", "frozen_lake", "random_mdp", "sepsis")
TASK_SHAPES: dict[str, Shape] = {
    **dict.fromkeys(FINITE_TASKS, Shape(True, True)),
    "cartpole": Shape(False, True),
    "pendulum": Shape(False, False),
    "reacher": Shape(False, False),
}
