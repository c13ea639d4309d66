from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import InputError, evaluate, learn, load_dataset, load_policy
from offline_rl.data.terms import Term
from tests.helpers import codes, constant
from tests.logs.cases import always, fatigue, holds

STATES = {"vectors": {"obs": ["age", "place"]}, "labels": {"state": "place"}}
SIX = {"gamma": 1, "horizon": 6}


def test_lags_and_running_means_begin_again_with_each_episode():
    values, position = np.array([1.0, 3, 5, 7, 9]), np.array([0, 1, 2, 0, 1])
    now, after = Term("reward", "r", 2, usual=-1).over(values, position)
    assert (now.tolist(), after.tolist()) == ([-1, -1, 1, -1, -1], [-1, 1, 3, -1, 7])
    now, after = Term("reward", "r", rate=0.5, usual=1).over(values, position)
    assert (now.tolist(), after.tolist()) == ([1, 1, 2, 1, 4], [1, 2, 3.5, 4, 6.5])


@pytest.mark.parametrize("states", STATES)
def test_yesterdays_message_joins_the_state(states):
    result = evaluate(load_dataset(fatigue(), columns=STATES[states]), always(1), **SIX)
    assert holds(result.gain["interval"], -0.75) and result.gain["interval"][1] < 0
    assert holds(result.interval, 28.5)
    assert "the state now holds previous_action." in " ".join(result.notes)
    assert "no further effect of earlier rows" in result.verdict["checks"]


def test_without_a_horizon_and_with_pooled_stages():
    log = load_dataset(fatigue(), columns=STATES["labels"])
    assert holds(evaluate(log, always(1), gamma=0.5).interval, 6 + 4.5)
    pooled = evaluate(log, always(1), gamma=1, horizon=10, settings={"dataset.stationary": True})
    assert holds(pooled.interval, 6 + 9 * 4.5)


def test_rows_whose_past_is_missing_do_not_pass_for_first_rows():
    frame = fatigue(6000).assign(next_place="home", place="home")
    kept = (frame.step == 0) | (np.random.default_rng(0).random(len(frame)) < 0.3)
    columns = {"state": "place", "next_state": "next_place"}
    log = load_dataset(frame[kept], columns=columns, gaps="missing", history=2)
    result = evaluate(log, always(0), gamma=0.5)
    assert "since the rows before them are missing" in " ".join(result.notes)
    assert result.estimate == pytest.approx(10, abs=0.3)


def test_a_history_that_is_fixed_too_short_gets_no_answer():
    result = evaluate(load_dataset(fatigue(), columns=STATES["labels"], history=0), always(1), **SIX)
    assert (result.verdict["code"], codes(result), result.interval) == ("cannot_answer", {"not_markov"}, None)
    assert "gain" not in result.summary


@pytest.mark.parametrize("states", STATES)
def test_a_users_policy_may_read_the_history(states):
    def every_other_day(observations, history):
        return 1 * (history.previous_action != 1).to_numpy()

    result = evaluate(load_dataset(fatigue(), columns=STATES[states]), every_other_day, **SIX)
    assert holds(result.interval, 30 + 3 - 4.5)


def tiring(people=1500):
    """A message adds 1, or takes 2 on the day after another. The best policy sends three."""
    log = fatigue(people)
    before = log.groupby("episode").action.shift(fill_value=0)
    return log.assign(reward=(log.reward + 1.5 * before - 3 * before * log.action).round(2))


@pytest.mark.long
@pytest.mark.parametrize("states", STATES)
def test_a_learned_policy_acts_on_each_episodes_rows_so_far(cli, states):
    log = load_dataset(tiring(), columns=STATES[states])
    result = learn(log, "fqi", gamma=0.9, horizon=6)
    assert result.gain["interval"][0] > 1.5
    offline_rl.save_policy(result.policy, "policy")
    saved = load_policy("policy")
    assert evaluate(log, saved, gamma=1, horizon=6).estimate == pytest.approx(33, abs=0.5)

    today = pd.DataFrame({"episode": [7, 8, 8, 7], "step": [5, 5, 4, 4], "age": 40, "place": "home"})
    today = today.assign(action=[np.nan, np.nan, 0, 1], reward=5.0)
    with pytest.raises(InputError, match="some before this one are missing"):
        saved(today)
    earlier = pd.DataFrame({"episode": np.repeat([7, 8], 4), "step": np.tile(np.arange(4), 2), "action": 0})
    table = pd.concat([today, earlier.assign(age=40, place="work", reward=5.0)])
    assert saved(table)[:2].argmax(axis=1).tolist() == [0, 1]
    table.to_csv("today.csv", index=False)
    cli("policy", "today.csv", "--output", "actions.csv", program="offline-rl-act")
    assert pd.read_csv("actions.csv").action[:2].tolist() == [0, 1]
    with pytest.raises(InputError, match="no column action"):
        saved(table.drop(columns="action"))
    assert '"format": 3' in Path("policy/policy.json").read_text()


def test_a_log_without_delays_is_left_as_it_is():
    log = fatigue()
    log["reward"] += 1.5 * log.groupby("episode").action.shift(fill_value=0)
    result = evaluate(load_dataset(log, columns=STATES["vectors"]), always(1), **SIX)
    assert holds(result.gain["interval"], 3)
    assert "no effect of earlier rows" in result.verdict["checks"]


def gifted(people=4000, seed=0):
    """The gifted rise more often and earn 2 more. A push also lifts, and being high pays nothing."""
    rng, parts = np.random.default_rng(seed), []
    gift, high = rng.random(people) < 0.5, np.zeros(people, bool)
    for step in range(5):
        push = rng.integers(2, size=people)
        reward = 2 * gift - 0.1 * push + rng.normal(0, 0.5, people)
        columns = {"high": high, "x": rng.normal(size=people), "action": push, "reward": reward}
        parts.append(pd.DataFrame({"episode": range(people), "step": step, **columns}))
        high = rng.random(people) < 0.05 + 0.5 * gift + 0.4 * push
    return pd.concat(parts)


@pytest.mark.long
@pytest.mark.parametrize("columns", [{"obs": ["high", "x"]}, {"state": "high"}])
def test_a_lasting_trait_is_not_credited_to_the_state(columns):
    log, often = load_dataset(gifted(), columns=columns), constant(0.1, 0.9)
    result = evaluate(log, often, gamma=1, horizon=5)
    assert holds(result.gain["interval"], -0.2) and result.gain["interval"][1] < 0.2
    assert "not_markov" in codes(evaluate(log, often, "dualdice", gamma=1, horizon=5))


@pytest.mark.long
def test_a_network_learns_from_the_history():
    log = load_dataset(tiring(), columns=STATES["vectors"])
    policy = learn(log, "iql", gamma=0.5, settings={"solver.steps": 500, "valuation.enabled": False}).policy
    rows = tiring(50)
    sends = policy.as_greedy()(rows)[:, 1]
    assert (sends == 1 - rows.groupby("episode").action.shift(fill_value=0)).mean() > 0.95
