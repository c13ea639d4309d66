import numpy as np
import pandas as pd
import pytest

from offline_rl import InputError, evaluate, learn, load_dataset
from tests.logs.cases import always, frail, holds, visits

ROLES = {"action": "drug", "reward": "score"}
LONG = ROLES | {"episode": "id", "step": "visit"}
STATES = {"vectors": {"obs": ["age", "status"]}, "labels": {"state": "status"}}
LEAVING = {
    "the ill": lambda well, drug, score: np.where(well, 0.03, 0.4),
    "the untreated": lambda well, drug, score: np.where(drug, 0.03, 0.5),
    "after a poor score": lambda well, drug, score: np.where(score < well, 0.5, 0.03),
}


def true_values():
    """Of always treating, and of the logging policy."""
    well, totals = np.full(2, 0.5), np.zeros(2)
    for _ in range(4):
        totals += well
        well = 0.1 + 0.6 * well + 0.2 * np.array([1, 0.6 - 0.2 * well[1]])
    return totals


@pytest.mark.parametrize("states", STATES)
@pytest.mark.parametrize("who", LEAVING)
def test_the_value_is_the_one_had_nobody_left(who, states):
    frame = visits(LEAVING[who], 6000).drop(columns="censored")
    result = evaluate(load_dataset(frame, columns=LONG | STATES[states]), always(1), gamma=1, horizon=4)
    treated, logged = true_values()
    assert result.estimate == pytest.approx(treated, abs=0.08)
    assert result.behavior_value == pytest.approx(logged, abs=0.06)
    assert np.ptp(result.interval) < 0.25
    assert result.account["used"] == {"rows": len(frame), "episodes": 6000}
    assert "had none left" in " ".join(result.notes)


@pytest.mark.long
def test_a_wide_table_gives_what_the_long_one_does():
    long = visits(LEAVING["the ill"])
    wide = long.pivot(index=["id", "age"], columns="visit", values=["status", "drug", "score", "censored"])
    wide = wide.set_axis([f"{name}_{visit}" for name, visit in wide.columns], axis=1).reset_index()
    columns = STATES["vectors"] | {"truncated": "censored"}
    one = evaluate(load_dataset(wide, wide=True, columns=ROLES | columns), always(1), gamma=1)
    other = evaluate(load_dataset(long, columns=LONG | columns), always(1), gamma=1, horizon=4)
    assert one.interval == pytest.approx(other.interval, abs=1e-3)
    assert holds(one.interval, 2.456)


@pytest.mark.parametrize("columns", [{"obs": ["frail", "x"]}, {"state": "frail"}])
def test_blank_outcomes_count_as_if_recorded(columns):
    frame = frail(rows=12_000)
    result = evaluate(load_dataset(frame, columns=columns), always(1))
    assert holds(result.interval, 2) and holds(result.gain["interval"], 0.5)
    assert evaluate(load_dataset(frame.dropna(), columns=columns), always(1)).interval[0] > 2.1


@pytest.mark.parametrize("flag", [{}, {"truncated": "censored"}])
def test_a_flag_on_the_blank_outcomes_changes_nothing(flag):
    frame, columns = frail(), {"state": "frail"}
    flagged = load_dataset(frame.assign(censored=1 * frame.reward.isna()), columns=columns | flag)
    result = evaluate(flagged, always(1))
    assert (result.estimate, result.warnings) == (
        evaluate(load_dataset(frame, columns=columns), always(1)).estimate,
        [],
    )


def test_blank_outcomes_far_from_0_keep_their_units():
    frame = frail()
    log = load_dataset(frame.assign(reward=frame.reward + 1000), columns={"obs": ["frail", "x"]})
    assert evaluate(log, always(1)).estimate == pytest.approx(1002, abs=0.15)


def test_a_further_outcome_may_be_blank_and_a_learner_sees_past_blanks():
    frame = frail(rows=8000)
    frame = frame.assign(score=frame.reward + 1)
    result = learn(load_dataset(frame, columns={"state": "frail", "outcomes": ["score"]}), "fqi")
    assert holds(result.policy_value["interval"], 2) and holds(result.outcomes[0]["interval"], 3)


@pytest.mark.parametrize("columns", [{"obs": ["frail", "x"]}, {"state": "frail"}])
def test_no_answer_rests_on_outcomes_that_are_never_recorded(columns):
    frame = frail()
    frame.loc[frame.frail & (frame.action == 1), "reward"] = np.nan
    log = load_dataset(frame, columns=columns)
    assert evaluate(log, always(1)).verdict["code"] == "cannot_answer"
    assert holds(evaluate(log, always(0)).interval, 1)


@pytest.mark.parametrize("columns", [{"obs": ["frail", "x"]}, {"state": "frail"}])
def test_nor_does_that_of_a_further_outcome(columns):
    frame = frail()
    frame = frame.assign(
        reward=frame.reward.fillna(0).to_numpy()[::-1],
        score=frame.reward.mask(frame.frail & (frame.action == 1)),
    )
    columns = columns | {"outcomes": ["score"]}
    log = load_dataset(frame, columns=columns)
    assert evaluate(log, always(1)).outcomes[0]["verdict"] == "cannot_answer"
    assert holds(evaluate(log, always(0)).outcomes[0]["interval"], 1)


def test_a_blank_that_may_mean_0_is_asked_about():
    rng = np.random.default_rng(0)
    spend = np.where(rng.random(500) < 0.7, rng.exponential(30, 500), np.nan)
    frame = pd.DataFrame({"state": 0, "action": rng.integers(2, size=500), "reward": spend})
    with pytest.raises(InputError, match=r"dataset.blanks=zero.*dataset.blanks=missing"):
        load_dataset(frame)
    treated = frame.reward[frame.action == 1]
    for meaning, value in (("zero", treated.fillna(0).mean()), ("missing", treated.mean())):
        assert evaluate(load_dataset(frame, blanks=meaning), always(1)).estimate == pytest.approx(value)
