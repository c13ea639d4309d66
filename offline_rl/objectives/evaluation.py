"""The objectives that evaluate a given policy."""

from dataclasses import dataclass, replace

from torch import Tensor

from offline_rl.objectives.divergences import Divergence
from offline_rl.objectives.values import Values


@dataclass(frozen=True)
class Lagrangian:
    """The regularised Lagrangian of Yang et al. (2020), which holds the whole DICE family.

    max_η min_{Q,λ} (1−γ) E[Q₀] + λ + E_D[η (α_R r + γPQ − Q − λ)] + α_Q E_D[f(Q)] − α_η E_D[f(η)]

    Departure: λ also counts the mass that has terminated (``Values.lifetime_mass``).
    """

    use_reward: bool = True
    positive: bool = True
    normalize: bool = False
    primal_weight: float = 0.0
    dual_weight: float = 0.0
    divergence: Divergence | None = None

    def __call__(self, values: Values, ratio: Tensor, multiplier: Tensor | float = 0.0) -> Tensor:
        rows = ratio * (values.residual if self.use_reward else values.shift)
        if self.normalize:
            rows = rows + multiplier * (1 - ratio * values.lifetime_mass)
        if self.divergence and self.primal_weight:
            rows = rows + self.primal_weight * self.divergence.f(values.q)
        if self.divergence and self.dual_weight:
            rows = rows - self.dual_weight * self.divergence.f(ratio)
        return values.start_term + values.mean(rows)


def read_outs(values: Values, ratio: Tensor) -> dict[str, Tensor]:
    """Three estimates of the discounted return. ``combined`` is exact if either player is."""
    return {
        "primal": values.start,
        "dual": values.mean(ratio * values.reward) / values.per_step,
        "combined": Lagrangian()(values, ratio) / values.per_step,
    }


def fenchel(values: Values, divergence: Divergence) -> Tensor:
    """min_Q (1−γ) E[Q₀] + E_D[f*(δ₀)] (Nachum and Dai, 2020). Then η = (f*)′(δ₀).

    Biased unless the expectations over s′ and a′ are already inside ``values``.
    """
    return values.start_term + values.mean(divergence.safe_conjugate(values.shift, positive=False))


def flow_error(discriminator: Values, ratio: Tensor) -> Tensor:
    """MWL (Uehara, Huang and Jiang, 2020): E_D[η (γPh − h)] + (1−γ) E[h₀], 0 for the true η."""
    return discriminator.start_term + discriminator.mean(ratio * discriminator.shift)


def bellman_error(values: Values, discriminator: Tensor) -> Tensor:
    """MQL (the same paper): E_D[h δ], 0 for the true Q."""
    return values.mean(discriminator * values.residual)


def unit_ball_game(error: Tensor, values: Values, discriminator: Tensor) -> Tensor:
    """Its maximum over h is half the squared worst ``error`` over E_D[h²] ≤ 1."""
    return error - values.mean(discriminator.square()) / 2


def temporal_difference(values: Values) -> Tensor:
    """½ E_D[(Q − BQ_old)²], with no gradient through the backup."""
    backup = values.reward + values.gamma * values.next_q.detach()
    return values.mean((values.q - backup).square()) / 2


def flow_condition(output: Values, ratio: Tensor, keeps_mass: bool) -> Tensor:
    """E_D[η u] − (1−γ) E[u₀] − γ E_D[η Pu], for the output u that η is a rising function of.

    With η held fixed, its gradient in u is the flow equation's residual. So it moves the ratio towards
    (1−γ) d₀π + γP*d, as temporal differences move Q towards its backup.
    """
    arriving = ratio.detach().clamp(min=0)
    mass = output.mean(arriving)
    # The total is the slowest mode, and is known. With terminations only its bound is.
    if keeps_mass or output.gamma < 1:
        arriving = arriving / (mass if keeps_mass else mass.clamp(min=1)).clamp(min=1e-6)
    flow = ratio.detach() * output.q - output.gamma * arriving * output.next_q
    return output.mean(flow) - output.start_term


def bounded(values: Values, value_range: tuple[float, float]) -> Values:
    """Backups that stay within what the rewards allow, which keeps a network from running away."""
    low, high = value_range
    return replace(values, next_q=values.next_q.detach().clamp(min(low, 0), max(high, 0)))
