"""Torch's meta device holds no values, so it refuses host syncs, and tensors left on the CPU."""

import pytest
import torch

from offline_rl.methods import learning, trained
from offline_rl.methods.fit import pose
from offline_rl.models.mlp import NetworkSettings
from offline_rl.models.mlp_evaluation import EvaluationNetworks
from offline_rl.models.mlp_learning import LearningNetworks
from offline_rl.spec.catalog import OBJECTIVES
from offline_rl.spec.config import compose
from tests.helpers import task

ELSEWHERE = NetworkSettings([128, 128], 32, torch.device("meta"))


@pytest.fixture
def moved_in_place():
    """As on a GPU, parameters keep their identity when they move."""
    torch.__future__.set_swap_module_params_on_conversion(True)
    yield
    torch.__future__.set_swap_module_params_on_conversion(False)


@pytest.mark.parametrize("name", ["cartpole", "pendulum"])
@pytest.mark.parametrize(
    "settings",
    [
        *({"algorithm": name} for name in ("dualdice", "bestdice", "fenchel", "mwl", "mql", "fqe")),
        *({"algorithm": name} for name in ("cql", "algaedice", "optidice", "lagrangian_pg", "bc")),
        {"algorithm": "algaedice", "algorithm.form": "saddle"},
        {"algorithm": "cql", "divergence": "chi2", "algorithm.threshold": 1.0},
    ],
    ids=str,
)
def test_an_update_stays_on_its_device_and_never_waits_for_it(name, settings, moved_in_place):
    dataset, policy = task(name, episodes=10, horizon=30)
    problem = pose(compose({**settings, "model": "mlp"}), dataset.transitions, policy)
    if OBJECTIVES[problem.spec.algorithm.objective].learns:
        game = learning.build_game(problem, LearningNetworks(problem.data, problem.gamma, ELSEWHERE))
    else:
        game = trained.build_game(problem, EvaluationNetworks(problem.log, problem.gamma, ELSEWHERE), True)
    game.to(ELSEWHERE.device)
    for updates in (0, game.schedule.steps - 1):  # Before and after the cloning phase.
        game.updates = updates
        game.loss(game.model.draw()).backward()
        game.after_update()
    assert {p.grad.device for p in game.parameters() if p.grad is not None} == {ELSEWHERE.device}
