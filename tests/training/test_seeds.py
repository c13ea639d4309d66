"""A run depends on its seed, and on nothing that the process drew before it."""

import pytest
import torch

import offline_rl
from offline_rl.randomness import random_state, seeded

CPU = torch.device("cpu")
SHORT = {"solver.steps": 50, "truth.enabled": False, "force": True}


@pytest.mark.long
def test_a_learned_policys_value_repeats_and_leaves_the_global_generators_alone():
    """Its valuation fits a dynamics model outside any method's own fit."""
    log, values = offline_rl.load_dataset("cartpole", store=False), []
    for earlier in (1, 2):
        with seeded(earlier, CPU):
            before = random_state(CPU)
            values.append(offline_rl.learn(log, "iql", settings=SHORT).policy_value)
            after = random_state(CPU)
        assert torch.equal(before.pop("torch"), after.pop("torch"))
        assert before == after
    assert values[0] == values[1]
