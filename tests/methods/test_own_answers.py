"""On vectors, each objective's number is its own, or the run says whose it is."""

import json
from pathlib import Path

import numpy as np
import pytest

import offline_rl
from offline_rl.config.composing import compose
from offline_rl.fitting import fit
from offline_rl.models.features import ensemble as features
from offline_rl.models.features.ensemble import REUSED
from offline_rl.problem import Cache
from offline_rl.progress import Observer
from tests.helpers import codes, constant, drift_log, drift_value, evaluate

RIGHTWARD = offline_rl.load_policy(constant(0.1, 0.9))
LOG = drift_log(noise=0, episodes=80)
WANTED = drift_value(LOG, 0, 0.9)
OWN = {"model": "mlp", "solver.last_layer": False, "model.hidden": [32, 32]}


def fitted(algorithm, settings, observer=None, sweep=None, log=LOG):
    spec = compose({"algorithm": algorithm, "gamma": 0.9, **settings})
    data = offline_rl.load_dataset(log).transitions
    return fit(offline_rl.Problem.of(spec, data, RIGHTWARD, observer, cache=Cache(sweep)))


@pytest.mark.long
@pytest.mark.parametrize(
    "algorithm",
    ["dualdice", "bestdice", "gendice", "gradientdice", "lagrangian", "fenchel", "mwl", "mql", "fqe"],
)
def test_an_objective_s_own_players_learn_the_value(algorithm):
    steps, tolerance = (2000, 0.12) if algorithm == "fqe" else (600, 0.06)  # No solve finishes FQE.
    result = fitted(algorithm, OWN | {"solver.steps": steps})
    assert result.estimate == pytest.approx(WANTED, abs=tolerance)
    assert result.solve is None
    # Untrained networks give the log's average, whatever a solve then makes of them.
    untrained = LOG.reward.mean() / 0.1
    before = result.measures.get("estimate_before_last_layer", result.estimate)
    assert abs(before - WANTED) < abs(untrained - WANTED) / 4


def test_mwl_s_ratio_keeps_its_mass_where_no_ratio_meets_the_flow_equation():
    """The target drifts to the right, beyond these short episodes."""
    log = drift_log(noise=0, episodes=60, steps=3)
    assert fitted("mwl", OWN | {"solver.steps": 100}, log=log).ratios.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("settings", "steps"), [(OWN, 15_000), ({"model": "mlp"}, 3000)], ids=str)
def test_fqe_trains_longer_where_no_solve_finishes_it(settings, steps):
    spec = compose({"algorithm": "fqe", "gamma": 0.9, **settings})
    problem = offline_rl.Problem.of(spec, offline_rl.load_dataset(LOG).transitions, RIGHTWARD)
    assert spec.algorithm.objective(problem).schedule.steps == steps


def test_without_a_future_the_fenchel_form_has_nothing_to_regress():
    result = fitted("fenchel", OWN | {"solver.steps": 100, "gamma": 0})
    assert result.estimate == pytest.approx(drift_value(LOG, 0, 0.9, gamma=0), abs=0.03)


def test_an_offset_in_the_rewards_moves_a_ratio_s_estimate_by_as_much():
    settings = OWN | {"solver.steps": 100}
    low, high = (fitted("dualdice", settings, log=LOG.assign(reward=LOG.reward + c)) for c in (0, 10))
    assert high.estimate - low.estimate == pytest.approx(100, rel=0.005)


@pytest.mark.parametrize("mode", [{}, {"solver.last_layer": False}, {"solver.plain": True}], ids=str)
def test_a_curve_ends_at_the_estimate_without_a_jump(mode):
    observer, curve = Observer(), []
    observer.curve = lambda step, values: curve.extend([values["estimate"]] if "estimate" in values else [])
    result = fitted("dualdice", {"model": "mlp", "solver.steps": 500, **mode}, observer)
    assert len(curve) >= 5
    assert curve[-1] == pytest.approx(result.estimate, rel=1e-6)
    assert curve[-2] == pytest.approx(result.estimate, abs=0.05)


def test_a_game_that_has_not_converged_says_so():
    wild = {"model": "mlp", "solver.steps": 3, "solver.learning_rate": 0.5, "solver.plain": True}
    assert "not_converged" in codes(evaluate(LOG, RIGHTWARD, **wild))
    restless = OWN | {"solver.steps": 500, "solver.learning_rate": 0.3, "scheduler": "constant"}
    assert "not_converged" in codes(evaluate(LOG, RIGHTWARD, "fqe", **restless))


@pytest.mark.parametrize(
    "settings",
    [{"divergence": name} for name in ("kl", "soft_chi2", "hellinger")] + [{"algorithm.positive": True}],
    ids=str,
)
def test_on_features_a_divergence_or_a_sign_keeps_the_ratios_positive(settings):
    free, bound = (fitted("dualdice", {"model": "features", **each}) for each in ({}, settings))
    assert free.ratios.min() < 0 <= bound.ratios.min()
    assert bound.estimate == pytest.approx(WANTED, abs=0.03)
    assert bound.solve != free.solve


@pytest.mark.parametrize("algorithm", ["gradientdice", "bestdice"])
def test_on_features_normalisation_makes_the_mass_exact(algorithm):
    stiff = {"model": "features", "model.ridge": 1e3}
    assert abs(fitted("dualdice", stiff).ratios.mean() - 1) > 0.01
    assert fitted(algorithm, stiff).ratios.mean() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("settings", [{"model": "features"}, {"model": "mlp"}, OWN], ids=str)
def test_fqe_on_vectors_returns_its_q(settings):
    steps = {"solver.steps": 2000} if settings["model"] == "mlp" else {}
    rows = LOG.sort_values(["episode", "step"]).iloc[::100]
    onward = [drift_value(rows.iloc[[0]].assign(step=0, obs_0=x), 0, 0.9) for x in rows.next_obs_0]
    q = fitted("fqe", settings | steps).q[::100]
    assert np.abs(q - rows.reward - 0.9 * np.array(onward)).mean() < 0.08


def test_a_stored_solve_gives_what_a_fresh_one_does(tmp_path, monkeypatch):
    fresh = fitted("fqe", {})
    fitted("dualdice", {}, sweep=tmp_path)
    assert not fitted("bestdice", {}, sweep=tmp_path).notes
    monkeypatch.delattr(features, "_solve")
    reused = fitted("fqe", {}, sweep=tmp_path)
    assert (reused.estimate, reused.measures) == (fresh.estimate, fresh.measures)
    np.testing.assert_array_equal(reused.scores.influences, fresh.scores.influences)
    np.testing.assert_array_equal(reused.errors, fresh.errors)


@pytest.mark.long
def test_a_sweep_and_its_report_say_which_names_are_one_solve(cli):
    log = ["dataset=cartpole", "dataset.episodes=15", "dataset.store=false", "truth.enabled=false"]
    assert cli("-m", "algorithm=dualdice,mwl,bestdice", *log, "hydra.sweep.dir=sweep").status == 0
    first, second, other = (json.loads(Path(f"sweep/{n}/result.json").read_text()) for n in range(3))
    assert first["estimate"] == second["estimate"] != other["estimate"]
    assert second["method"] == "mwl (features: linear minimax)"
    assert other["method"] == "bestdice (features: normalised positive linear minimax)"
    assert [REUSED in each["notes"] for each in (first, second, other)] == [False, True, False]
    assert not Path("sweep/.solves").exists()
    assert cli(program="offline-rl-report").status == 0
    assert "dualdice, mwl share one solve" in Path("reports/offline_rl/report.md").read_text()
