"""Training a finished run further, starting from its weights, and keeping snapshots."""

from pathlib import Path

import numpy as np
import pytest

import offline_rl
from tests.helpers import CONTINUOUS, DISCRETE, dotted, vector_frame


def trained(log, algorithm, steps, output=None, **settings):
    usual = {"solver.steps": steps, "scheduler": "constant", "valuation.enabled": False}
    usual |= {"model.hidden": [8], "solver.batch_size": 16}
    log = offline_rl.load_dataset(log)
    return offline_rl.learn(log, algorithm, gamma=0.9, settings=usual | dotted(settings), output=output)


@pytest.mark.long
@pytest.mark.parametrize(
    ("log", "algorithm", "first", "total", "settings"),
    [
        (DISCRETE, "cql", 1000, 2000, {}),
        (CONTINUOUS, "cql", 70, 210, {}),
        (CONTINUOUS, "td3_bc", 75, 160, {}),
        (CONTINUOUS, "xql", 70, 160, {"trainer.gradient_clip_val": 1.0}),
    ],
    ids=["discrete cql", "continuous cql", "td3_bc", "watched xql"],
)
def test_a_continued_run_equals_one_long_one(client, log, algorithm, first, total, settings):
    short = trained(log, algorithm, first, "first", **settings)
    continued = trained(log, algorithm, total, "more", solver__continue_from="first", **settings)
    whole = trained(log, algorithm, total, **settings)
    assert continued.policy.digest == whole.policy.digest != short.policy.digest
    assert continued.settings["solver.steps"] == total


def test_starting_from_a_run_takes_its_weights_only_and_a_misfit_is_refused(client):
    first, states = trained(DISCRETE, "bc", 100, "first"), np.linspace(-1, 1, 9)[:, None]
    again = trained(DISCRETE, "bc", 1, solver__start_from="first", solver__learning_rate=1e-9)
    assert again.policy(states) == pytest.approx(first.policy(states), abs=1e-6)
    assert again.policy(states) != pytest.approx(trained(DISCRETE, "bc", 1).policy(states), abs=1e-3)
    for settings, cause in (
        ({"solver.continue_from": "first"}, "has made 100 updates"),
        ({"solver.start_from": "first", "model.hidden": [9]}, "other networks"),
        ({"solver.start_from": "."}, "has no checkpoint"),
    ):
        with pytest.raises(offline_rl.InputError, match=cause):
            trained(DISCRETE, "bc", 100, **settings)


@pytest.mark.long
def test_snapshots_are_ranked_in_one_command(cli):
    vector_frame("continuing").to_csv("log.csv", index=False)
    log = ["dataset=file", "dataset.path=log.csv", "gamma=0.9"]
    keys = [
        "algorithm=lagrangian_pg",
        "solver.steps=100",
        "solver.snapshot_every=30",
        "valuation.enabled=false",
    ]
    assert cli(*log, *keys, "hydra.run.dir=run").err == ""
    assert sorted(int(path.name) for path in Path("run/snapshots").iterdir()) == [30, 60, 90]
    assert cli(*log, "algorithm=auto", "policy=saved", "policy.path=run", "hydra.run.dir=ranked").err == ""
    order = [row["policy"] for row in offline_rl.load_result("ranked").ranking if "run" in row["policy"]]
    assert (len(order), order[-1]) == (4, "run/snapshots/00000030")


def test_a_run_from_a_larger_log_is_taken_up_at_its_own_width(client, monkeypatch):
    wide = CONTINUOUS.assign(
        **{f"{p}obs_{n}": CONTINUOUS[f"{p}obs_0"] ** n for n in range(1, 9) for p in ("", "next_")}
    )
    with monkeypatch.context() as patched:
        patched.setattr("offline_rl.training.settings.MODEST_ROWS", 0)
        trained(wide, "bc", 2, "first", model__hidden=None)
    assert trained(wide, "bc", 2, model__hidden=None).settings["model.hidden"] == [64, 64]
    again = trained(wide, "bc", 4, model__hidden=None, solver__continue_from="first")
    assert again.settings["model.hidden"] == [256, 256]
