import numpy as np
import pandas as pd
import pytest

from offline_rl import InputError, evaluate, learn, load_dataset
from tests.logs.cases import always, holds, jobs, ramp_up

OBSERVED = {"obs": ["device", "visits"]}
DATED = {
    "a date": lambda frame: frame.sample(frac=1, random_state=0),
    "a day's number": lambda frame: frame.assign(date=pd.factorize(frame.date)[0]).rename(
        columns={"date": "day"}
    ),
    "the order": lambda frame: frame.drop(columns="date"),
    "a birth too": lambda frame: frame.assign(
        born=(np.datetime64("1980-01-01") + np.arange(len(frame)) * 7919 % 5000).astype(str)
    ).rename(columns={"date": "shown"}),
}


@pytest.mark.parametrize("form", DATED)
def test_a_roll_out_is_told_from_the_season(form):
    result = evaluate(load_dataset(DATED[form](ramp_up()), columns=OBSERVED), always("new"))
    assert holds(result.gain["interval"], -0.015) and np.ptp(result.gain["interval"]) < 0.025
    assert any(note.startswith("Adjusted for") for note in result.notes)


@pytest.mark.parametrize("columns", [OBSERVED, {"state": "device"}])
def test_a_learner_is_not_taken_in_by_the_season(columns):
    frame = ramp_up(rows=30_000)
    policy = learn(load_dataset(frame, columns=columns), "fqi", settings={"valuation.enabled": False}).policy
    assert policy(frame)[:, policy.actions.index("old")].mean() > 0.7


@pytest.mark.parametrize("column", ["reward", "action", "spend"])
def test_a_file_sorted_by_an_outcome_is_not_adjusted_for_its_order(column):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"obs_0": rng.normal(size=3000), "action": rng.integers(2, size=3000)})
    frame["reward"] = frame.action + rng.normal(size=3000)
    frame["spend"] = frame.reward + rng.normal(size=3000)
    result = evaluate(load_dataset(frame.sort_values(column)), always(1))
    assert result.gain["estimate"] == pytest.approx(0.5, abs=0.05)


def test_days_that_share_an_action_are_clusters():
    rng, frame = np.random.default_rng(0), ramp_up()
    day = pd.factorize(frame.date)[0]
    frame = frame.assign(
        action=rng.integers(2, size=60)[day], reward=rng.normal(size=60)[day] + rng.normal(size=len(day))
    )
    result = evaluate(load_dataset(frame, columns=OBSERVED), always(1))
    assert np.ptp(result.gain["interval"]) > 0.35 and holds(result.gain["interval"], 0)


def test_dated_steps_that_go_by_the_action_are_asked_about():
    log = load_dataset(jobs(), columns={"step": "date"})
    with pytest.raises(InputError, match="by the decision or by the day"):
        evaluate(log, always("long"), gamma=0.9)
    assert holds(evaluate(log, always("long"), gamma=1, horizon=5).interval, 10)
    by_decision = load_dataset(jobs(), columns={"step": "date"}, gamma_per="decision")
    assert evaluate(by_decision, always("long"), gamma=0.9).estimate == pytest.approx(20, rel=0.01)


@pytest.mark.parametrize("states", [{}, {"obs": ["state", "x"]}])
@pytest.mark.parametrize("unit", ["dates", 1, 7])
def test_durations_discount_by_elapsed_time(unit, states):
    frame, dates = jobs().assign(x=np.random.default_rng(1).normal(size=4000)), unit == "dates"
    days = 1 if dates else unit
    columns = states | {"step": "date"} | ({} if dates else {"duration": "duration"})
    log = load_dataset(
        frame.assign(duration=frame.duration / days), columns=columns, gamma_per="day" if dates else None
    )
    result = evaluate(log, [always("long"), always("short")], gamma=0.9**days)
    found = sorted(row["estimate"] for row in result.ranking if row["method"])
    assert found == pytest.approx([2 / (1 - 0.9**5), 10], rel=0.02)
    assert result.behavior_value == pytest.approx(1.5 / (1 - (0.9 + 0.9**5) / 2), rel=0.02)


def test_a_learner_prefers_what_pays_more_by_the_day():
    log = load_dataset(jobs(), columns={"step": "date", "duration": "duration"})
    result = learn(log, "fqi", gamma=0.9)
    assert result.policy_value["estimate"] == pytest.approx(10, rel=0.02)
