"""Picks the learner whose policy does best on episodes that it never saw. A clone always competes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import BeforeValidator, Field, InstanceOf

from offline_rl.config.method import Learner, Positive, Routes

if TYPE_CHECKING:
    from offline_rl.config.schema import Spec
    from offline_rl.problem import Fit, Problem

Candidates = Annotated[
    list[str | InstanceOf[Learner]],
    Field(min_length=1, max_length=20),
    BeforeValidator(lambda value: [value] if isinstance(value, str | Learner) else value),
]


class Improve(Learner):
    routes: ClassVar[Routes] = {}
    chooses_among_others: ClassVar[bool] = True

    candidates: Candidates | None = None
    seconds: Positive | None = None

    def others(self) -> list[Spec]:
        from offline_rl.config.candidates import spec_of

        return [spec_of(each) for each in self.candidates or ()]

    def fewest_folds(self, problem: Problem) -> int:
        """It chooses within the folds that it is given, which takes two of them."""
        from offline_rl.estimators.auto import is_control

        return 2 if is_control(problem) else 3

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.improve.contest import Contest

        return Contest(problem, self).fit()
