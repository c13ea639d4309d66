"""What the objectives that evaluate a given policy share."""

from abc import abstractmethod
from collections.abc import Sequence

from torch import Tensor

from offline_rl.methods.problem import Problem
from offline_rl.models.batches import Batch, EvaluationModel, Scale
from offline_rl.objectives import evaluation
from offline_rl.objectives.values import Values
from offline_rl.training.objective import Objective


class EvaluationObjective(Objective):
    """The players are members of one critic, so a single pass evaluates them all.

    Where the last layer is to be solved, a further member learns Q^π by temporal differences. A
    ratio's estimate is right once the flow equation holds against Q^π, so that member's hidden
    layer is what the solve needs, and no minimax player is sure to learn it.
    """

    model: EvaluationModel
    has_q = True
    semi_gradient = False
    """Whether the first player learns by temporal differences itself, and so needs no further member."""

    def __init__(self, problem: Problem, model: EvaluationModel | None = None) -> None:
        super().__init__(problem, model)
        self.anchored = not (self.model.whole_log or self.semi_gradient) and problem.spec.solver.last_layer
        self.critic = self.model.critic([*self.players(), *[self.model.value_scale()] * self.anchored])
        self.value_range = problem.data.value_range(problem.gamma)

    @abstractmethod
    def players(self) -> Sequence[Scale]: ...

    @abstractmethod
    def own_losses(self, batch: Batch, players: list[Values]) -> dict[str, Tensor]: ...

    def ratio(self, players: list[Values]) -> Tensor | None:
        return None

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        players = self.model.target_values(self.critic, batch, self.semi_gradient)
        losses = self.own_losses(batch, players)
        return losses | {"anchor": self.bounded_td(players[-1])} if self.anchored else losses

    def bounded_td(self, values: Values) -> Tensor:
        if not self.model.whole_log:
            values = evaluation.bounded(values, self.value_range)
        return evaluation.temporal_difference(values)

    def report(self, batch: Batch) -> dict[str, Tensor]:
        players = self.model.target_values(self.critic, batch)
        ratio = self.ratio(players)
        if ratio is None:
            return {"estimate": players[0].start, "primal": players[0].start}
        read_outs = evaluation.read_outs(players[0], ratio)
        return {"estimate": read_outs["dual"], **(read_outs if self.has_q else {"dual": read_outs["dual"]})}
