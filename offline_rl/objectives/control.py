"""The objective that learns a policy by duality."""

import torch
from torch import Tensor

from offline_rl.objectives.divergences import Divergence
from offline_rl.objectives.values import Values


def regularized_dual(values: Values, divergence: Divergence, alpha: float) -> Tensor:
    """(1−γ) E[Q₀] + α E_D[f₊*(δ/α)], whose minimum over Q is J(π) − α D_f(d^π‖d^D).

    AlgaeDICE (Nachum et al., 2019) maximises that over π. With a state value V in the place of Q,
    it is OptiDICE (Lee et al., 2021), whose minimum is the same optimum without a policy.
    """
    penalty = divergence.safe_conjugate(values.residual / alpha, positive=True)
    return values.start_term + alpha * values.mean(penalty)


def regularized_ratio(values: Values, divergence: Divergence, alpha: float) -> Tensor:
    return divergence.safe_ratio(values.residual / alpha, positive=True)


def log_mean_exp_dual(values: Values, alpha: float) -> Tensor:
    """KL over normalised d: (1−γ) E[Q₀] + α log E_D[exp(δ/α)]. Only for logs that never terminate.

    Its gradient weights the rows by ``softmax_ratio``. It needs the whole log: a minibatch's
    log-mean-exp is biased.
    """
    return values.start_term + alpha * torch.logsumexp(_logits(values, alpha), -1)


def softmax_ratio(values: Values, alpha: float) -> Tensor:
    return _logits(values, alpha).softmax(-1) / values.weight


def _logits(values: Values, alpha: float) -> Tensor:
    return values.residual / alpha + values.weight.log()
