"""Scores each candidate on folds that it did not learn from, and fits the winner on the whole log.

The run then values the whole contest on outer folds. Those are the same folds, so a fit without two of them
serves two inner contests, and a fit without one serves both the outer value and the last choice.
"""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from offline_rl import budgets
from offline_rl.assessment.evaluation import Evaluation
from offline_rl.data.blocks import Fold, cross_fitting
from offline_rl.data.transitions import Transitions
from offline_rl.digests import digest
from offline_rl.errors import InvalidCombination
from offline_rl.estimate import Estimate
from offline_rl.estimators.auto import is_control, is_deterministic
from offline_rl.evaluating import on_fold
from offline_rl.evidence import logged_value
from offline_rl.improve.clock import Clock, OutOfTime
from offline_rl.improve.entrants import CLONE, Entrant, entrants
from offline_rl.problem import Fit, Problem
from offline_rl.thresholds import CLEAR_LEAD

if TYPE_CHECKING:
    from offline_rl.improve.method import Improve

log = logging.getLogger(__name__)
NO_TIME, TOO_SMALL = "left out: it needs more time", "not scored: the log is too small"


class Score(NamedTuple):
    """``gains`` has one for each fold."""

    entrant: Entrant
    gains: Sequence[Estimate] = ()
    method: str | None = None
    faults: Sequence[str] = ()
    seconds: float = 0.0

    @property
    def gain(self) -> Estimate:
        return Estimate.mean(self.gains)

    def lead_over(self, other: "Score") -> float:
        """Less what luck would explain."""
        if self.entrant.name == CLONE:
            lead = replace(other.gain, value=-other.gain.value)
        else:
            lead = Estimate.mean([own - others for own, others in zip(self.gains, other.gains, strict=True)])
        return lead.value - CLEAR_LEAD * lead.half_width if math.isfinite(lead.value) else -math.inf


class Contest:
    def __init__(self, problem: Problem, method: "Improve") -> None:
        if problem.data.picture:
            raise InvalidCombination(
                "Nothing values a policy on pictures, so improve cannot choose. Name a learner, such as iql."
            )
        self._problem = problem
        self._deadline = time.process_time() + (method.seconds or math.inf)
        # The contests within folds are those of the whole log, so that they value the same procedure.
        self._field: list[Entrant] = problem.cache.once("entrants", list)
        self._is_first = not self._field
        self._is_timed = self._is_first and method.seconds is not None
        if self._is_first:
            self._field += entrants(problem, method.candidates)
        self._in_sample = problem.cache.once("control", lambda: is_control(problem))
        self._folds = max(problem.spec.valuation.folds, 2 if self._in_sample else 3)

    def fit(self) -> Fit:
        problem, (*learners, clone) = self._problem, self._field
        data = self._priced(learners[0]) if problem.spec.budget and learners else problem.data
        splits = [Fold(data, data)] if self._in_sample else cross_fitting(data, self._folds, problem.seed)
        scores, dropped = list[Score](), list[Entrant]()
        for number, entrant in enumerate(learners):
            try:
                scores.append(self._scored(entrant, splits, (number, len(learners))))
            except OutOfTime:
                dropped.append(entrant)
                self._field.remove(entrant)
            if self._is_first:
                log.info("Tried %s (%d of %d).", entrant.name, number + 1, len(learners))
        # The clone stands for the logging policy, whose gain is 0 with no error at all.
        scores.append(Score(clone, [Estimate(0.0) for _ in splits], "the log's own returns"))
        winner = _chosen(scores if self._log_is_within_budget or not scores[:-1] else scores[:-1]).entrant
        own = self._problem_of(winner, problem.data, (0, 1), math.inf)
        if self._is_first:
            log.info("Chose %s.", winner.name)
        rows = [_row(each, "chosen" if each.entrant is winner else None) for each in scores]
        rows[-1:-1] = [_row(Score(each), NO_TIME) for each in dropped]
        fitted = self._fitted(winner, own, bool(problem.spec.budget) and winner is not clone)
        return replace(
            fitted, made_by=own, candidates=rows, settings=fitted.settings | {"algorithm": winner.name}
        )

    def _priced(self, favourite: Entrant) -> Transitions:
        """Under a budget, candidates compete on the reward less the favourite's price of what they spend."""
        found = self._fitted(
            favourite, self._problem_of(favourite, self._problem.data, (0, 1), math.inf), True
        )
        return budgets.priced(self._problem.data, {each.outcome: each.multiplier for each in found.spending})

    @property
    def _log_is_within_budget(self) -> bool:
        problem = self._problem
        spent = {
            name: logged_value(problem.aside(problem.data.rewarded_by(name), None))
            for name in problem.spec.budget
        }
        return all(own and own.value <= problem.spec.budget[name] for name, own in spent.items())

    def _scored(self, entrant: Entrant, splits: Sequence[Fold], place: tuple[int, int]) -> Score:
        began, parts, faults = time.process_time(), list[Evaluation](), list[str]()
        # A model that judges has its own seed, so that the final value comes from one that chose nothing.
        spec = self._problem.spec.model_copy(update={"seed": (self._problem.seed + self._in_sample) % 2**32})
        for number, fold in enumerate(splits):
            within = place[0] * len(splits) + number, place[1] * len(splits)
            fitted = self._fitted(
                entrant, self._problem_of(entrant, fold.training, within, self._allowance), False
            )
            parts.append(on_fold(replace(self._problem, spec=spec), fitted.policy, fold))
            faults += [each.code for each in (*fitted.warnings, *parts[-1].warnings)]
        seconds = time.process_time() - began
        if self._is_timed:
            self._deadline -= seconds * (self._passes - 1)
        gains = [(part.withheld or part.estimate) - (part.logged or Estimate(0.0)) for part in parts]
        common = [code for code in ("diverged", "unsupported") if 2 * faults.count(code) > len(parts)]
        return Score(
            entrant, gains, " and ".join(dict.fromkeys(part.method for part in parts)), common, seconds
        )

    @property
    def _passes(self) -> float:
        """What a candidate costs the whole run, over what it costs the first contest."""
        valued = self._problem.spec.valuation.enabled and not self._problem.spec.dataset.holdout
        if self._in_sample:
            return 1.0 + self._folds * (valued and not is_deterministic(self._problem))
        return 1 + 1 / self._folds + valued * (self._folds - 1) / 2

    @property
    def _allowance(self) -> float:
        if not self._is_timed:
            return math.inf
        fits = self._passes * (1 if self._in_sample else self._folds)
        return (self._deadline - time.process_time()) / fits

    def _problem_of(
        self, entrant: Entrant, data: Transitions, place: tuple[int, int], seconds: float
    ) -> Problem:
        problem, kept = self._problem, self._problem.observer.checkpoint
        checkpoint = kept and kept.with_stem(f"candidate-{digest(entrant.name, data.digest)[:12]}")
        clock = Clock(problem.observer.aside(), place, seconds, checkpoint)
        # A user's callbacks and loggers are there to see the real run.
        whole = self._is_first and data is problem.data
        spec = entrant.spec if whole else entrant.spec.model_copy(update={"logger": {}, "callbacks": {}})
        return Problem.of(spec, data, None, clock, cache=problem.cache)

    def _fitted(self, entrant: Entrant, own: Problem, budgeted: bool) -> Fit:
        own = own if budgeted else replace(own, spec=own.spec.model_copy(update={"budget": {}}))
        key = "candidate", entrant.name, own.data.digest, budgeted
        return own.cache.once(key, lambda: budgets.fit_within_budget(own))


def _chosen(scores: Sequence[Score]) -> Score:
    """The first that has no fault, unless another clearly beats it. Luck would otherwise decide."""
    learners = [each for each in scores if each.entrant.name != CLONE and "diverged" not in each.faults]
    sound = [each for each in learners if not each.faults] or learners[:1]
    if not sound:
        return scores[-1]
    favourite, *others = *sound, *(each for each in scores if each.entrant.name == CLONE)
    best = max(others, key=lambda each: each.lead_over(favourite), default=None) if favourite.gains else None
    return best if best and best.lead_over(favourite) > 0 else favourite


def _row(score: Score, role: str | None) -> dict[str, Any]:
    return {
        "name": score.entrant.name,
        "gain": score.gain.to_json() if score.gains else None,
        "method": score.method if score.gains else None,
        "warnings": list(score.faults),
        "cpu_seconds": score.seconds,
        "chosen": role == "chosen",
        "role": role or ("" if score.gains else TOO_SMALL),
    }
