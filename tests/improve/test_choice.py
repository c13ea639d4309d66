import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import Fit, InputError, InvalidCombination, Learner, load_dataset, load_result
from offline_rl.config.composing import compose
from offline_rl.data.blocks import cross_fitting
from offline_rl.evaluating import by_auto, on_fold
from offline_rl.improve.method import Improve
from offline_rl.problem import Problem
from tests.helpers import JOBS, SHOP_COLUMNS, best_offer, constant, shop_log, shop_value
from tests.improve.test_flattery import noise


class Always(Learner):
    routes = {}  # noqa: RUF012
    action: int = 0

    def fit(self, problem):
        chances = np.eye(problem.data.action_space.size)[self.action]
        return Fit(policy=offline_rl.load_policy(constant(*chances)))


def arms(*effects, rows=3000):
    log = noise(rows=rows).assign(state=0)
    return load_dataset(log.assign(reward=log.reward + np.array(effects)[log.action]))


def improve(log, *candidates, **settings):
    return offline_rl.learn(log, settings={"algorithm.candidates": list(candidates) or None} | settings)


def chosen(result):
    return next(row["name"] for row in result.candidates if row["chosen"])


def test_by_default_it_finds_the_best_offer_and_says_adopt():
    log = shop_log(1500)
    result = offline_rl.learn(load_dataset(log, columns=SHOP_COLUMNS))
    offers = np.array(result.policy.actions)[result.policy(log).argmax(axis=1)]
    low, high = result.gain["interval"]
    assert np.mean(offers == best_offer(log)) > 0.97
    assert low < shop_value(log, offers) - shop_value(log, log.offer) < high
    assert result.decision["code"] == "adopt" and result.summary.endswith(result.decision["message"])
    assert [row["name"] for row in result.candidates] == ["fqi model=splines", "fqi model=trees", "bc"]


def test_a_clear_winner_beats_the_favourite_and_a_lucky_one_does_not():
    first, second = Always(name="first"), Always(name="second", action=1)
    assert chosen(improve(arms(0.5, 1, 0), first, second)) == "second"
    assert chosen(improve(arms(1, 1.01, 0), second, first)) == "second"


def test_the_clone_is_kept_when_no_candidate_is_better():
    result = improve(arms(-1, 0, 0), Always())
    assert (chosen(result), result.decision["code"]) == ("bc", "keep what you do")
    assert result.policy(np.zeros(1, int))[0] == pytest.approx([1 / 3] * 3, abs=0.03)


@pytest.mark.long
def test_the_choice_itself_does_not_flatter_the_gain():
    """The best of many lucky candidates looks good on the folds that chose it."""
    own, honest = [], []
    for seed in range(8):
        log = load_dataset(noise(seed, 1200).assign(state=0, action=np.arange(1200) % 12))
        result = improve(
            log, *(Always(name=f"arm{n}", action=n) for n in range(12)), **{"sensitivity.enabled": False}
        )
        own.append(next(row["gain"]["estimate"] for row in result.candidates if row["chosen"]))
        honest.append(result.gain["estimate"])
        assert result.decision["code"] == "keep what you do"
    assert np.mean(honest) < 0.05 < np.mean(own)


def test_the_contests_share_their_fits():
    sizes = []

    class Counted(Always):
        def fit(self, problem):
            sizes.append(len(problem.data))
            return super().fit(problem)

    improve(arms(1, 0, 0), Counted())
    assert sorted(sizes) == [1000] * 3 + [2000] * 3 + [3000]


@pytest.mark.long
def test_a_candidate_that_needs_more_time_is_left_out():
    slow = "iql solver.steps=100000000"
    result = improve(arms(0, 1, 0), slow, "fqi", **{"algorithm.seconds": 20})
    assert chosen(result) == "fqi"
    assert {row["name"]: row["role"] for row in result.candidates}[slow] == "left out: it needs more time"


def test_a_log_too_small_to_judge_is_not_acted_on():
    result = offline_rl.learn(
        load_dataset(pd.DataFrame({"state": 0, "action": [0, 1, 0], "reward": [0, 1, 0.5]}))
    )
    assert (result.decision["code"], result.gain) == ("keep what you do", None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm.candidates": ["dualdice"]}, "is not a learner"),
        ({"algorithm.candidates": ["improve"]}, "is not a learner"),
        ({"algorithm.candidates": ["fqii"]}, "fqii"),
        ({"algorithm.candidates": ["fqi gamma=0.5"]}, "is not KEY=VALUE"),
        ({"algorithm.candidates": ["td3_bc"]}, "needs continuous actions"),
        ({"solver.steps": 100}, "has no effect with improve's candidates on this log"),
        ({"model": "mlp"}, "has no effect with algorithm=improve"),
    ],
)
def test_what_it_cannot_run_is_refused(settings, message):
    with pytest.raises((InputError, InvalidCombination), match=message):
        offline_rl.learn(arms(0, 1, 0), settings=settings)


def test_keys_of_training_reach_the_candidates_that_train():
    result = improve(arms(0, 1, 0), "iql", **{"solver.steps": 60, "valuation.enabled": False})
    assert result.settings["solver.steps"] == 60


@pytest.mark.long
def test_the_command_shows_progress_nests_the_candidates_and_takes_ones_own(cli, client, tmp_path):
    own = tmp_path / "lab/algorithm/cautious.yaml"
    own.parent.mkdir(parents=True)
    text = (
        "# @package _global_\nalgorithm: {name: cautious, _target_: offline_rl.learners.fqi.Fqi, support: %s}"
    )
    own.write_text(text % 0.1)
    arguments = ["--config-dir", "lab", "algorithm=improve", "dataset=frozen_lake", "dataset.episodes=300"]
    arguments += ['algorithm.candidates=[cautious,"optidice algorithm.alpha=0.1"]', "hydra.run.dir=run"]
    ran = cli(*arguments)
    assert "Tried cautious (1 of 2)." in ran.out
    assert "Reused" in cli(*arguments).out
    result, (experiment,) = load_result("run"), client.search_experiments(filter_string="name = 'offline_rl'")
    (run,) = client.search_runs([experiment.experiment_id], JOBS)
    nested = client.search_runs([experiment.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    assert {each.info.run_name: each.data.metrics["gain"] for each in nested} == {
        row["name"]: row["gain"]["estimate"] for row in result.candidates
    }
    assert len(nested) == 3 and run.data.tags["decision"] == result.decision["code"]
    own.write_text(text % 0.2)
    assert "Reused" not in cli(*arguments).out


def test_a_recorded_run_tells_candidate_objects_apart(client):
    from offline_rl.learners.optidice import Optidice

    log = arms(0, 1, 0)
    first, second = (
        offline_rl.learn(log, settings={"algorithm.candidates": [Optidice(alpha=alpha)]}, output="run")
        for alpha in (0.1, 3)
    )
    assert (first.settings["algorithm.alpha"], second.settings["algorithm.alpha"]) == (0.1, 3)


def test_a_clone_on_vectors_needs_no_discount():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"obs_0": rng.normal(size=600), "action": rng.integers(2, size=600)})
    result = offline_rl.learn(
        load_dataset(log.assign(reward=log.action)), Improve(candidates=[Always()]), gamma=1
    )
    assert chosen(result) == "bc"
    assert result.policy(np.zeros((1, 1)))[0] == pytest.approx([0.5, 0.5], abs=0.12)


def test_a_users_file_in_the_way_is_refused_before_any_fit(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/policy.csv").write_text("mine")
    with pytest.raises(InputError, match=r"policy.csv"):
        offline_rl.learn(arms(0, 1, 0), output="run")
    assert not (tmp_path / "mlflow.db").exists()


def test_a_fold_is_scored_by_its_own_episodes_alone():
    """A policy that knows the other episodes' luck gains nothing by it, though they help to fit Q."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"obs_0": rng.normal(size=3000), "action": rng.integers(2, size=3000)})
    frame = frame.assign(reward=rng.normal(size=3000), episode=range(3000), terminated=True)
    data = offline_rl.load_dataset(frame).transitions
    fold = cross_fitting(data, 3, 0)[0]
    seen, lucky = fold.training.obs[:, 0], fold.training.actions ^ (fold.training.rewards < 0)
    policy = offline_rl.load_policy(lambda states: lucky[np.abs(states - seen).argmin(axis=1)])
    problem = Problem.of(compose({"algorithm": "fqi", "gamma": 1.0}), data)
    assert by_auto(problem, policy, data).gain.value > 0.4
    found = on_fold(problem, policy, fold)
    assert found.scored.sum() == 1000
    assert abs(found.gain.value) < found.gain.half_width < 0.1
