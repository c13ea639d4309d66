"""The inner maximum of CQL(R) (Kumar et al., 2020): max_μ E_μ[Q] − τ D_f(μ‖ρ).

Candidate actions lie along the last axis. ``prior`` is ρ over them and sums to 1.
"""

import torch
from torch import Tensor

from offline_rl.objectives.divergences import Divergence, KullbackLeibler

BISECTIONS = 30


def adversary(q: Tensor, prior: Tensor, divergence: Divergence) -> Tensor:
    """μ* = ρ (f₊*)′(Q − λ), with the λ at which it sums to 1."""
    if isinstance(divergence, KullbackLeibler):
        return (q + prior.log()).softmax(-1)
    supported = prior > 0
    neutral = divergence.slope_at(1.0)
    low = q.where(supported, torch.inf).amin(-1, keepdim=True) - neutral
    high = q.where(supported, -torch.inf).amax(-1, keepdim=True) - neutral
    for _ in range(BISECTIONS):
        level = (low + high) / 2
        mass = (prior * divergence.safe_ratio(q - level, positive=True)).sum(-1, keepdim=True)
        low, high = level.where(mass > 1, low), high.where(mass > 1, level)
    weights = prior * divergence.safe_ratio(q - low, positive=True)
    return weights / weights.sum(-1, keepdim=True)


def inner_maximum(
    q: Tensor, prior: Tensor, divergence: Divergence | None, temperature: float = 1.0
) -> tuple[Tensor, Tensor]:
    """The maximum, and μ*, which is ρ if there is no divergence.

    The maximum's gradient is the μ*-weighted mean of ∇Q, so μ* is held fixed.
    """
    if divergence is None:
        return (prior * q).sum(-1), prior.expand_as(q)
    mu = adversary(q.detach() / temperature, prior, divergence)
    distance = (prior * divergence.f((mu / prior).where(prior > 0, 1.0))).sum(-1)
    return (mu * q).sum(-1) - temperature * distance, mu


def draw(mu: Tensor) -> Tensor:
    """One candidate from μ* for each row. The gradient of its Q is unbiased for the above."""
    passed = mu.cumsum(-1) < torch.rand_like(mu[..., :1])
    return passed.sum(-1, keepdim=True).clamp(max=mu.shape[-1] - 1)
