"""The default estimator as a second opinion on any other."""

from offline_rl.methods.fit import fit, variant
from offline_rl.methods.problem import Fit, Problem

KEPT_ROWS = 5_000_000
_REFERENCES: dict[tuple[object, ...], Fit] = {}


def reference_fit(problem: Problem, fitted: Fit) -> Fit | None:
    """The default estimator's fit, as a second opinion; None if ``fitted`` amounts to that."""
    default, spec = variant(problem, "dualdice"), problem.spec
    kind = spec.algorithm.objective
    same_answer = kind in ("lagrangian", "mwl", "mql", "fqe", "q_lp", "d_lp") or (
        kind == "fenchel" and spec.model.name != "features"
    )
    is_default = same_answer and (spec.model, spec.solver.name) == (default.spec.model, "exact")
    if spec.model.name == "table":
        return None if is_default else fit(default)
    # A sweep over estimators asks for the same opinion again and again.
    key = (problem.data.digest, problem.target.policy.digest, spec.gamma, spec.seed, problem.blocks.count)
    if key not in _REFERENCES and (not is_default or spec.model.name == "features"):
        found = fitted if is_default else fit(default)
        _REFERENCES[key] = Fit(found.estimate, ratios=found.ratios, measures=found.measures)
        if sum(len(kept.ratios) for kept in _REFERENCES.values() if kept.ratios is not None) > KEPT_ROWS:
            _REFERENCES.clear()
            return None if is_default else found
    return None if is_default else _REFERENCES[key]
