"""Small inputs, most after a public report about another library, that invite a silent wrong answer."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import InputError, load_dataset, load_policy
from tests.helpers import ROOT, codes, evaluate, learn

FAULTS = ROOT / "tests/faults"
FOUR_MOVES = 0.9**3
R_COLUMNS = {
    "episode": "id",
    "step": "stage",
    "terminated": "event",
    "action": "A",
    "state": "X",
    "reward": "U",
}


def judged(file, gamma=0.9, policy=None, **options):
    path = FAULTS / file
    return evaluate(
        load_dataset(path, **options), load_policy(policy or path.parent / "policy.csv"), "auto", gamma
    )


def by_columns(frame):
    log = load_dataset(frame)
    return evaluate(log, load_policy("columns", log), "auto")


@pytest.mark.parametrize(
    "file", ["autoreset/one_env.csv", "sampled_rows/sampled.csv", "terminal_stays_on/log.npz"]
)
def test_a_corridor_is_read_right(file):
    result = judged(file)
    assert (result.estimate, result.warnings) == (pytest.approx(FOUR_MOVES), [])


def test_timeouts_mark_the_episodes_when_the_terminal_flag_stays_on():
    assert load_dataset(FAULTS / "terminal_stays_on/log.npz").transitions.episodes == 100


def test_shuffled_rows_need_their_starts():
    result = judged("sampled_rows/shuffled.csv")
    assert (codes(result), result.verdict["code"]) == ({"unknown_starts"}, "uncertain")
    Path("starts.csv").write_text("state\n0\n")
    result = judged("sampled_rows/shuffled.csv", starts="starts.csv")
    assert (result.estimate, result.warnings) == (pytest.approx(FOUR_MOVES), [])


@pytest.mark.parametrize("file", ["log.csv", "blank.csv"])
def test_a_closing_row_holds_the_outcome(file):
    result = judged(f"closing_row/{file}", 1, columns=R_COLUMNS)
    assert (result.estimate, result.warnings) == (pytest.approx(10), [])


def test_a_closing_row_needs_no_step():
    columns = {"episode": "episode_id", "step": "transition_number", "obs": ["f0"]}
    data = load_dataset(FAULTS / "closing_row/blank_step.csv", columns=columns).transitions
    assert np.column_stack([data.obs, data.next_obs])[:2].tolist() == [[0.1, 0.2], [0.2, 0.3]]


def test_row_weights_are_pointed_out_and_then_count():
    assert "dataset.columns.weight=weight" in judged("row_weights/log.csv").warnings[0].message
    assert judged("row_weights/log.csv", ignore=["weight"]).warnings == []
    assert judged("row_weights/log.csv", columns={"weight": "weight"}).estimate == pytest.approx(0.05)


def test_columns_that_look_meaningful_are_asked_for():
    columns = {"state": "obs", "action": "actions", "reward": "rewards"}
    with pytest.raises(InputError, match=r"dataset\.columns\.step=t"):
        judged("unmapped_columns/log.jsonl", columns=columns)
    message = judged("unmapped_columns/log.jsonl", columns=columns, ignore=["t"]).warnings[0].message
    asked = {"episode": "eps_id", "next_state": "new_obs", "terminated": "terminateds"}
    assert all(f"dataset.columns.{role}={name}" in message for role, name in asked.items())
    result = judged("unmapped_columns/log.jsonl", columns=columns | asked)
    assert (result.estimate, result.warnings) == (pytest.approx(3.439), [])


@pytest.mark.parametrize("vectors", [False, True])
def test_a_window_that_cuts_stays_short_does_not_make_endings_commoner(vectors):
    ends = np.repeat([1, 2, 3, 4], [100, 90, 81, 729])
    rows = [(stay, bloc, bloc == end) for stay, end in enumerate(ends) for bloc in range(1, min(end, 3) + 1)]
    log = pd.DataFrame(rows, columns=["episode", "step", "terminated"]).assign(action="care", reward=1)
    log = log.assign(**({"obs_0": np.random.default_rng(0).random(len(log))} if vectors else {"state": "in"}))
    result = evaluate(log, lambda obs: np.ones((len(obs), 1)), gamma=1)
    assert (result.estimate, result.warnings) == (pytest.approx(10, rel=0.1 if vectors else 1e-9), [])
    staged = log.assign(**{"obs_0" if vectors else "state": log.step})
    assert [warning.code for warning in load_dataset(staged).warnings] == ["censored"]


def test_a_saved_policy_finds_its_columns_by_name():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["risk", "age", "height"])
    log["action"] = rng.choice(["treat", "wait"], 2000)
    log["reward"] = log.risk * (log.action == "treat")

    def opened(*names):
        return load_dataset(log, columns={"obs": list(names)})

    learned = learn(opened("risk", "age"), "cql", solver__steps=300).policy
    offline_rl.save_policy(learned, "policy")
    offline_rl.export_onnx(learned, "policy.onnx")
    for names in (("risk", "age"), ("age", "risk"), ("height", "age", "risk")):
        for file in ("policy", "policy.onnx"):
            assert evaluate(opened(*names), load_policy(file, opened(*names))).estimate > 0.33
    with pytest.raises(InputError, match="age"):
        evaluate(opened("risk", "height"), load_policy("policy"))


def test_a_logging_rule_that_never_explores_cannot_value_another():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 8))
    reward = 1 + x[:, 0].clip(0) + rng.normal(0, 0.2, 3000)
    log = pd.DataFrame(x).add_prefix("obs_").assign(action=1 * (x[:, 0] > 0), reward=reward)
    assert by_columns(log.assign(target_0=0, target_1=1)).verdict["code"] == "cannot_answer"


def test_one_huge_value_is_named_and_does_no_harm():
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=(2000, 3)), rng.integers(0, 2, 2000)
    x[17, 1] = 1e30
    log = pd.DataFrame(x).add_prefix("obs_").assign(action=action, reward=action * (1 + x[:, 0]))
    log.assign(target_0=0, target_1=1).to_csv("log.csv", index=False)
    result = by_columns("log.csv")
    assert result.estimate == pytest.approx(1 + x[:, 0].mean(), abs=0.01)
    assert "row 19, obs_1 is 1e+30" in result.warnings[0].message


def test_a_huge_reward_is_refused_unless_it_is_declared_real():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"state": 0, "action": rng.integers(2, size=500), "reward": rng.normal(size=500)})
    log.loc[7, "reward"] = -1e15
    with pytest.raises(InputError, match=r"reward is -1e\+15.*dataset.extremes=true"):
        load_dataset(log)
    assert load_dataset(log, extremes=True).transitions.rewards.min() == -1e15


def test_shuffled_rows_without_next_states_get_no_answer():
    rng = np.random.default_rng(0)
    state = np.tile(np.arange(6), 300)
    log = pd.DataFrame(
        {"episode": np.arange(1800) // 6, "state": state, "action": rng.integers(2, size=1800)}
    )
    log = log.assign(reward=state + rng.normal(size=1800)).iloc[rng.permutation(1800)]
    result = evaluate(log.assign(episode=np.arange(1800) // 6), lambda s: np.zeros(len(s), int), "auto")
    assert (result.verdict["code"], result.interval) == ("cannot_answer", None)
    assert "rows_do_not_chain" in codes(result) and "gain" not in result.summary


def test_an_old_minari_layout_is_named():
    Path("old-v0/data").mkdir(parents=True)
    with h5py.File("old-v0/data/main_data.hdf5", "w") as file:
        file.attrs.update(dataset_id="old-v0", minari_version="0.4.3", total_episodes=1)
        file["episode_0/rewards"] = [0, 0, 1.0]
    with pytest.raises(InputError, match="old Minari layout"):
        load_dataset(Path("old-v0"))


def ranked(cli, log, *policies):
    paths = ",".join(str(FAULTS / policy) for policy in policies)
    arguments = ["algorithm=auto", "gamma=0.9", "dataset=file", f"dataset.path={log}", "hydra.run.dir=run"]
    status, out, _ = cli(*arguments, "policy=table", f"policy.path=[{paths}]")
    assert status == 0
    return json.loads(Path("run/result.json").read_text()), out


def test_the_command_shows_simpson_s_paradox_as_disagreement(cli):
    cells = [("sport", 0.65, 0.4), ("film", 0.35, 0.3), ("sport", 0.35, 0.8), ("film", 0.65, 0.7)]
    rows = [(a, int(i < 4000 * p * rate), p) for a, p, rate in cells for i in range(round(4000 * p))]
    pd.DataFrame(rows, columns=["action", "reward", "propensity"]).assign(state="all").to_csv("log.csv")
    result, out = ranked(cli, "log.csv", "simpson/sport.csv", "simpson/film.csv")
    assert result["verdict"]["code"] == "disagreement"
    assert "Verdict: disagreement" in out


def test_the_command_names_no_winner_on_sixty_successes(cli):
    result, _ = ranked(cli, FAULTS / "zero_events/log.csv", "zero_events/new.csv", "zero_events/old.csv")
    assert result["ranking"][0]["interval"] == pytest.approx([0.940, 1], abs=1e-3)
    assert result["selection"]["winner"] is None
