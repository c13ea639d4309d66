"""On the same weights, rows and noise, the presets' losses and gradients are d3rlpy's.

`make peer-losses` stores d3rlpy's. Constant factors aside, which Adam ignores, one difference remains:
d3rlpy's CQL backs up the policy's mean action, and the paper's samples it.
"""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import offline_rl
from offline_rl.config.composing import compose
from tests.helpers import VECTORS

STORED = json.loads((VECTORS / "d3rlpy_losses.json").read_text())
GIVEN = STORED["given"]
NORMAL, UNIFORM = torch.tensor(GIVEN["normal"]).transpose(0, 1), torch.tensor(GIVEN["uniform"])
ROWS = len(GIVEN["rewards"])


def prepared(preset, **settings):
    columns = {"obs": "states", "next_obs": "next_states", "action": "actions"}
    parts = [pd.DataFrame(GIVEN[own]).add_prefix(f"{name}_") for name, own in columns.items()]
    frame = pd.concat(parts, axis=1).assign(episode=range(ROWS))
    frame = frame.assign(reward=np.ravel(GIVEN["rewards"]), terminated=np.ravel(GIVEN["terminals"]))
    data = offline_rl.load_dataset(frame.astype({"terminated": int})).transitions
    spec = compose({"preset": preset, "model.hidden": [6, 6], "model.scale_states": False} | settings)
    objective = spec.algorithm.objective(offline_rl.Problem.of(spec, data))
    for name in ("critic", "lagged", "value", "actor", "lagged_actor"):
        if getattr(objective, name, None) is not None:
            for member, layers in enumerate(GIVEN[name]):
                for own, (weight, bias) in zip(perceptrons(objective, name).layers, layers, strict=True):
                    own[0].data[member], own[1].data[member, 0] = torch.tensor(weight).T, torch.tensor(bias)
    batch = objective.model.batch(torch.arange(ROWS), torch.arange(2))
    batch.actions = torch.tensor(GIVEN["actions"])[:, None]  # A table's bounds are the logged ones.
    return objective, batch


def perceptrons(objective, name):
    part = getattr(objective, name)
    return getattr(part, "actor", part).network


def assert_same(loss, network, wanted, factor=1.0, value=True):
    if value:
        assert factor * loss.item() == pytest.approx(wanted["loss"], rel=1e-5)
    (gradient,) = torch.autograd.grad(loss, network.weights[0], retain_graph=True)
    assert gradient.abs().max() > 1e-3
    torch.testing.assert_close(factor * gradient.mT, torch.tensor(wanted["gradients"]), rtol=1e-4, atol=1e-5)


def test_iql():
    (objective, batch), wanted = prepared("iql_locomotion"), STORED["found"]["iql"]
    objective.log_std.data = torch.tensor(GIVEN["log_std"])
    losses = objective.losses(batch)
    assert_same(losses["bellman"], objective.critic.network, wanted["critic"], factor=2)
    assert_same(losses["dual"], objective.value.network, wanted["value"])
    assert_same(losses["policy"], objective.actor.network, wanted["actor"])


def test_td3_bc(monkeypatch):
    (objective, batch), wanted = prepared("td3_bc_locomotion"), STORED["found"]["td3_bc"]
    monkeypatch.setattr(torch, "randn_like", lambda _: NORMAL[:, :1])
    objective.updates = 1
    losses = objective.losses(batch)
    assert_same(losses["bellman"], objective.critic.network, wanted["critic"], factor=2)
    # We log the distance alone, since Q / mean |Q| is always near ±1. The factor is 2 / dimensions.
    assert_same(losses["policy"], objective.actor.network, wanted["actor"], factor=2 / 2, value=False)


def test_cql(monkeypatch):
    objective, batch = prepared("cql_locomotion", **{"algorithm.gradient": "all_samples"})
    # For the candidates at s and s′, for the backup, and for the actor's loss.
    noises = iter([NORMAL.repeat(2, 1, 1), 0 * NORMAL[:, :1], NORMAL[:, :1]])
    monkeypatch.setattr(torch, "randn_like", lambda _: next(noises))
    monkeypatch.setattr(torch, "rand_like", lambda _: (UNIFORM + 1) / 2)
    losses, wanted = objective.losses(batch), STORED["found"]["cql"]
    assert_same(losses["bellman"] + losses["conservative"], objective.critic.network, wanted["critic"], 2)
    assert_same(losses["actor"], perceptrons(objective, "actor"), wanted["actor"])
