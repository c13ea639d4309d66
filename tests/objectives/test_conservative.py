import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy import optimize

from offline_rl.objectives import conservative
from tests.helpers import DIVERGENCES, seeds


def candidates(seed, spread):
    rng = np.random.default_rng(seed)
    prior = rng.dirichlet(np.full(4, 5)) if seed % 2 else np.full(4, 0.25)
    return torch.tensor(rng.uniform(-spread, spread, 4)), torch.tensor(prior)


@pytest.mark.parametrize("name", DIVERGENCES)
@settings(max_examples=8)
@given(seed=seeds)
def test_the_inner_maximum_matches_a_numerical_one(name, seed):
    (q, prior), f = candidates(seed, 2), DIVERGENCES[name]
    found = optimize.minimize(
        lambda mu: float(prior @ f.f(torch.tensor(mu) / prior)) - mu @ q.numpy(),
        prior.numpy(),
        bounds=[(1e-9, 1)] * 4,
        constraints={"type": "eq", "fun": lambda mu: mu.sum() - 1},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert float(conservative.inner_maximum(q, prior, f)[0]) == pytest.approx(-found.fun, abs=1e-5)


@given(seeds)
def test_kl_gives_log_sum_exp_and_chi2_the_variance_form(seed):
    q, prior = candidates(seed, 0.45)
    kl, chi2 = (float(conservative.inner_maximum(q, prior, DIVERGENCES[n])[0]) for n in ("kl", "chi2"))
    mean = prior @ q
    assert kl == pytest.approx(float(torch.logsumexp(q + prior.log(), 0)))
    assert chi2 == pytest.approx(float(mean + prior @ (q - mean) ** 2 / 2 - 0.5))


@pytest.mark.parametrize("name", DIVERGENCES)
def test_an_action_outside_the_prior_gets_no_weight(name):
    q, prior = torch.tensor([0.0, 50.0, 1.0]), torch.tensor([0.5, 0.0, 0.5])
    highest, mu = conservative.inner_maximum(q, prior, DIVERGENCES[name])
    assert mu[1] == 0
    assert highest < 1.01
