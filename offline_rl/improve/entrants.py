"""The learners that suit a log, the favourite first.

| The log | Candidates |
|---|---|
| a table | ``optidice``, ``fqi`` |
| random steps, discrete actions | ``fqi`` on splines and on trees |
| random steps, continuous actions | ``fqi`` on splines, within two ranges |
| control | networks, the best episodes' clone, and ``fqi`` on splines |
"""

from collections.abc import Sequence
from typing import NamedTuple

from offline_rl.config.candidates import HANDED_ON, Candidate, spec_of, under_run
from offline_rl.config.schema import Spec
from offline_rl.errors import InvalidCombination
from offline_rl.estimators.auto import is_control
from offline_rl.problem import Problem
from offline_rl.routes import routed

CLONE = "bc"
ROWS_PER_CLONING_UPDATE, CLONING_UPDATES = 10, (300, 5000)


class Entrant(NamedTuple):
    name: str
    spec: Spec


def suited(problem: Problem) -> list[str]:
    data = problem.data
    if data.finite:
        return ["optidice", "fqi"]
    if is_control(problem):
        networks = ["cql", "iql"] if data.discrete_actions else ["mopo", "sql"]
        networks *= not problem.route.unbounded  # Nothing would bound their values.
        return [*networks, *["bc algorithm.best_share=0.1"] * (not data.pooled), "fqi model=splines"]
    if data.discrete_actions:
        return ["fqi model=splines", "fqi model=trees"]
    return ["fqi", "fqi algorithm.support=0.01"]


def entrants(problem: Problem, named: Sequence[Candidate] | None) -> list[Entrant]:
    """The clone comes last."""
    found: dict[str, Spec] = {}
    for candidate in (*(each for each in named or suited(problem) if each != CLONE), CLONE):
        name = " ".join(candidate.split()) if isinstance(candidate, str) else candidate.name
        while name in found or (name == CLONE and not isinstance(candidate, str)):
            name += "′"
        found[name] = under_run(spec_of(candidate), problem.spec)
    if not (problem.data.finite or is_control(problem) or problem.spec.solver.steps):
        fewest, most = CLONING_UPDATES  # With more, it would learn a small log's luck by heart.
        steps = min(max(len(problem.data) // ROWS_PER_CLONING_UPDATE, fewest), most)
        found[CLONE] = found[CLONE].changed("solver", steps=steps)
    for key in sorted(key for key in problem.spec.typed if key.split(".")[0] in HANDED_ON):
        if not any(_takes(spec, key, problem) for spec in found.values()):
            raise InvalidCombination(
                f"{key} has no effect with improve's candidates on this log: {', '.join(found)}. Name others "
                "in algorithm.candidates, or one learner, such as algorithm=cql."
            )
    return [
        Entrant(name, routed(spec, problem.data).model_copy(update={"notes": ()}))
        for name, spec in found.items()
    ]


def _takes(spec: Spec, key: str, problem: Problem) -> bool:
    try:
        routed(spec.model_copy(update={"typed": frozenset([key])}), problem.data)
    except InvalidCombination:
        return False
    return True
