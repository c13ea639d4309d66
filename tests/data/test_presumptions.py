"""Ordinary tables that invite a wrong reading. Each gives the right value, or a refusal with its key."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import InputError, load_dataset, load_policy
from tests.helpers import ROOT

EXAMPLES = ROOT / "examples"
MACHINES = {"episode": "machine", "step": "week", "reward": "profit"}
CLINIC = {"obs": ["age", "status"], "action": "drug", "reward": "score"}


def always(action):
    return lambda states: np.full(len(states), action)


def judged(log, policy, horizon=None, gamma=1, **settings):
    return offline_rl.evaluate(log, policy, "auto", gamma=gamma, horizon=horizon, settings=settings)


def promotions(stages=12, people=1200, seed=0):
    """A promotion adds 6 less the stage. Over 12 stages, always promoting is worth 126 and gains 3."""
    rng, (episode, step) = np.random.default_rng(seed), np.divmod(np.arange(people * stages), stages)
    action = rng.choice(["none", "promo"], len(step))
    reward = 10 + (action == "promo") * (6 - step) + rng.normal(size=len(step))
    state = rng.choice(["a", "b"], len(step))
    return pd.DataFrame(
        {"episode": episode, "step": step, "state": state, "action": action, "reward": reward}
    )


def clinic(people=3000):
    """The ill are often lost to follow-up. Always treating is worth 0.5 + 0.6 + 0.66 + 0.696."""
    rng, rows = np.random.default_rng(0), []
    for person in range(people):
        well, age = rng.random() < 0.5, int(rng.integers(30, 80))
        for visit in range(1, 5):
            drug = int(rng.random() < (0.4 if well else 0.6))
            lost = visit < 4 and rng.random() < (0.03 if well else 0.4)
            rows.append(
                (person, visit, age, "well" if well else "ill", drug, well + rng.normal(0, 0.5), lost)
            )
            if lost:
                break
            well = rng.random() < 0.1 + 0.6 * well + 0.2 * drug
    return pd.DataFrame(rows, columns=["id", "visit", "age", "status", "drug", "score", "censored"])


def widened(long, index, step, values):
    wide = long.pivot(index=index, columns=step, values=values)
    return wide.set_axis([f"{name}_{number}" for name, number in wide.columns], axis=1).reset_index()


@pytest.mark.parametrize("states", [{"obs": ["age", "status"]}, {"state": "status", "obs": None}])
def test_people_lost_after_one_visit_still_count_as_starts(states):
    frame = clinic().drop(columns="censored")
    log = load_dataset(frame, columns=CLINIC | states | {"episode": "id", "step": "visit"})
    result = judged(log, always(1), 4)
    assert result.estimate == pytest.approx(2.456, abs=0.08)
    account = result.account
    assert (account["rows"], account["episodes"], account["used"]["episodes"]) == (len(frame), 3000, 3000)
    assert account["used"]["rows"] + sum(each["rows"] for each in account["left_out"]) == len(frame)


def test_a_wide_table_tells_drop_out_from_an_ending():
    wide = widened(clinic(), ["id", "age"], "visit", ["status", "drug", "score", "censored"])
    flagged = load_dataset(wide, wide=True, columns=CLINIC | {"truncated": "censored"})
    plain = wide.drop(columns=wide.filter(like="censored").columns)
    with pytest.raises(InputError, match=r"dataset\.endings=truncated"):
        load_dataset(plain, wide=True, columns=CLINIC)
    told = load_dataset(plain, wide=True, columns=CLINIC, endings="truncated")
    assert told.transitions.digest == flagged.transitions.digest
    assert judged(flagged, always(1)).estimate == pytest.approx(2.456, abs=0.08)


@pytest.mark.parametrize("history", [["drug_1", "drug_2"], ["status_3"], ["score_1"]])
def test_a_later_stage_is_no_baseline(history):
    wide = widened(clinic(200), ["id", "age"], "visit", ["status", "drug", "score"])
    with pytest.raises(InputError, match=f"{history[0]} belongs to a stage"):
        load_dataset(wide, wide=True, columns=CLINIC | {"obs": ["age", *history]}, endings="truncated")


@pytest.mark.parametrize(
    "written",
    [
        lambda rows: rows.gone,
        lambda rows: rows.gone.map({True: "cancelled", False: "active"}),
        lambda rows: rows.gone.map({True: "2024-05-01", False: None}),
        lambda rows: rows.groupby("episode").gone.transform("max"),
    ],
)
def test_an_unused_column_that_marks_endings_is_asked_about(written):
    frame = promotions(people=2000).assign(reward=lambda rows: np.where(rows.action == "promo", 12, 10))
    frame["gone"] = np.random.default_rng(1).random(len(frame)) < np.where(frame.action == "promo", 0.3, 0.02)
    frame = frame[frame.groupby("episode").gone.cumsum() - frame.gone == 0]
    with pytest.raises(InputError, match=r"dataset\.columns\.terminated=x7"):
        load_dataset(frame.assign(x7=written(frame)).drop(columns="gone"))
    result = judged(load_dataset(frame, columns={"terminated": "gone"}), always("promo"), 12)
    assert result.estimate == pytest.approx(39.4, abs=1.5)


@pytest.mark.parametrize("vectors", [False, True])
def test_stages_that_differ_answer_no_longer_horizon(vectors):
    frame = promotions(6, 600).assign(x=lambda rows: np.random.default_rng(2).normal(size=len(rows)))
    columns = {"obs": ["state", "x"]} if vectors else {}
    with pytest.raises(InputError, match="stages differ"):
        judged(load_dataset(frame, columns=columns), always("promo"), 7)
    alike = frame.assign(reward=frame.reward + (frame.action == "promo") * frame.step)
    result = judged(load_dataset(alike, columns=columns), always("promo"), 7)
    assert result.estimate == pytest.approx(7 * 16, abs=1.5)


@pytest.mark.parametrize("share", [0.001, 0.05])
def test_missing_rows_shift_no_stage(share):
    frame = promotions()
    frame = frame[(np.random.default_rng(1).random(len(frame)) > share) | (frame.step == 0)]
    result = judged(load_dataset(frame), always("promo"), 12)
    assert (result.estimate, result.gain["estimate"]) == pytest.approx((126, 3), abs=0.6)


def test_months_count_across_the_new_year():
    frame = promotions()
    month = frame.episode % 12 + frame.step
    coded = load_dataset(frame.assign(step=(2022 + month // 12) * 100 + month % 12 + 1))
    assert coded.transitions.digest == load_dataset(frame).transitions.digest
    assert judged(coded, always("promo"), 12).estimate == pytest.approx(126, abs=0.5)
    with pytest.raises(InputError, match="from 12 back to 1"):
        load_dataset(frame.assign(step=month % 12 + 1))


@pytest.mark.parametrize(
    "leaked",
    [
        lambda r, a, e: {"revenue": r + 0.05 * e},
        lambda r, a, e: {"revenue": np.exp(r / 5)},
        lambda r, a, e: {"revenue": r + 4 * a},
        lambda r, a, e: {"revenue": r + 5 * e, "cost": 5 * e},
    ],
)
def test_a_copy_of_the_reward_is_refused_among_plain_numbers(leaked):
    rng = np.random.default_rng(0)
    action, (x, noise, other) = rng.integers(2, size=3000), rng.normal(size=(3, 3000))
    reward = 5 * noise - 2 * action
    later = leaked(reward, action, other)
    frame = pd.DataFrame({"x": x, **later, "action": action, "reward": reward})
    with pytest.raises(InputError, match=r"revenue.*dataset\.trusted"):
        load_dataset(frame, columns={"obs": ["x", *later]})
    assert load_dataset(frame, columns={"obs": ["x", *later]}, trusted=["revenue"])


@pytest.mark.parametrize("form", ["{:.1f} km", "${:.1f}", "{:.1f}mg/dL"])
def test_a_number_with_its_unit_is_a_number(form):
    frame = promotions(4, 100).assign(far=lambda rows: (rows.reward * 7 % 30).round(1))
    plain = load_dataset(frame, columns={"obs": ["state", "far"]})
    written = frame.assign(far=frame.far.map(form.format))
    log = load_dataset(written, columns={"obs": ["state", "far"]})
    assert np.array_equal(log.transitions.obs, plain.transitions.obs)
    written.loc[7, "far"] = "900 m"
    with pytest.raises(InputError, match="row 8: far is '900 m'"):
        load_dataset(written, columns={"obs": ["state", "far"]})


@pytest.mark.parametrize(
    "written",
    ["user{}@example.org".format, "+49 30 55501{:03}".format, "Person {}".format, lambda n: 1000 + n],
)
def test_a_column_that_identifies_people_is_neither_proposed_nor_stored(written):
    frame = promotions(people=150).rename(columns={"reward": "profit", "state": "plan"})
    frame["who"] = frame.episode.map(written)
    with pytest.raises(InputError) as asked:
        load_dataset(frame)
    assert "who" not in str(asked.value).splitlines()[-1]
    with pytest.raises(InputError, match="who seems to identify"):
        load_dataset(frame, columns={"reward": "profit", "obs": ["plan", "who"]})
    log = load_dataset(frame, columns={"reward": "profit", "state": "plan"})
    with pytest.raises(InputError, match="who seems to identify"):
        judged(log, always("promo"), 12, **{"report.by": ["who"]})


def proposed(frame):
    with pytest.raises(InputError) as asked:
        load_dataset(frame)
    *remarks, line = str(asked.value).splitlines()
    return dict(each.split("=", 1) for each in shlex.split(line)), " ".join(remarks[1:])


def test_a_proposal_leaves_out_what_followed_a_mailing():
    rng, size = np.random.default_rng(0), 12_000
    mail = rng.random(size) < 0.5
    visit = rng.random(size) < 0.1 + 0.2 * mail
    buy = visit & (rng.random(size) < 0.2)
    before = {"recency": rng.integers(1, 13, size), "channel": rng.choice(["web", "phone"], size)}
    after = {"visit": 1 * visit, "conversion": 1 * buy, "spend": (buy * rng.lognormal(4, 0.7, size)).round(2)}
    frame = pd.DataFrame(before | {"treatment": np.where(mail, "mail", "none")} | after)
    roles = {"action": "treatment", "reward": "conversion"}
    for order in (frame.columns, frame.columns[::-1]):
        mapping, remarks = proposed(frame[order])
        assert set(mapping.pop("dataset.columns.obs").strip("[]").split(",")) == set(before)
        assert mapping == {f"dataset.columns.{role}": name for role, name in roles.items()}
        assert "visit" in remarks
        assert "spend" in remarks
    roles["obs"] = list(before)
    assert judged(load_dataset(frame, columns=roles), always("mail")).estimate == pytest.approx(
        0.06, abs=0.008
    )
    with pytest.raises(InputError, match="have one row"):
        load_dataset(frame, columns=roles | {"step": "visit"})


def test_the_tutorials_cost_is_not_proposed_as_known():
    mapping, remarks = proposed(pd.read_csv(EXAMPLES / "customers.csv.gz"))
    assert "cost" not in mapping["dataset.columns.obs"]
    assert "cost" in remarks
    assert all(name in mapping["dataset.columns.obs"] for name in ("plan", "distance"))
    assert mapping["dataset.columns.terminated"] == "churned"


@pytest.mark.parametrize("clock", ["times", "shared", "counted", "one decision"])
def test_rewards_on_their_own_rows_go_to_the_decision_before(clock):
    rng, rows, stages = np.random.default_rng(0), [], 1 if clock == "one decision" else 3
    for session in range(1500):
        user = rng.choice(["new", "old"])
        for step in range(stages):
            action = rng.choice(["a", "b"])
            rows.append((session, step, 0, user, action, 0))
            if rng.random() < (0.3 if action == "a" else 0.1):
                rows.append((session, step, 1, user, None, 10))
    frame = pd.DataFrame(rows, columns=["episode", "step", "late", "state", "action", "reward"])
    minutes = pd.to_timedelta(60 * frame.episode + 10 * frame.step + 5 * frame.pop("late"), unit="min")
    steps = {"shared": frame.step, "counted": frame.groupby("episode").cumcount()}
    frame["step"] = steps.get(clock, pd.Timestamp("2024-03-01") + minutes)
    result = judged(load_dataset(frame), always("a"), stages, **{"dataset.stationary": False})
    assert result.estimate == pytest.approx(3 * stages, rel=0.1)
    assert result.behavior_value == pytest.approx(frame.reward.sum() / 1500, rel=0.01)
    assert result.account["used"] == {"rows": len(frame), "episodes": 1500}


def test_a_blank_action_with_a_reward_like_any_other_is_no_event():
    frame = promotions(4, 100)
    with pytest.raises(InputError, match="give it a name"):
        load_dataset(frame.assign(action=frame.action.mask((frame.action == "none") & (frame.step == 1))))


def test_a_policy_is_told_which_column_it_lacks():
    frame = promotions(1, 200).assign(
        age=lambda rows: rows.episode % 9, flagged=lambda rows: rows.reward > 12
    )
    log = load_dataset(frame, columns={"obs": ["age", "state"]})
    for rule in (lambda table: table.flagged.to_numpy(int), lambda table: table["flagged"].to_numpy(int)):
        with pytest.raises(InputError, match=r"flagged.*dataset\.columns\.obs"):
            judged(log, rule)


@pytest.mark.parametrize("states", ["dataset.columns.obs=[state]", "dataset.columns.state=state"])
def test_target_columns_may_go_by_the_stage_in_python_as_in_the_command(cli, states):
    frame = promotions(2, 1500).assign(
        target_none=lambda rows: 1 - rows.step, target_promo=lambda rows: rows.step
    )
    frame.to_csv("log.csv", index=False)
    command = (
        "algorithm=auto dataset=file dataset.path=log.csv gamma=1 horizon=2 policy=columns hydra.run.dir=run"
    )
    assert cli(*command.split(), states).status == 0
    log = load_dataset("log.csv", columns={"obs": ["state"]} if "obs" in states else {})
    found = [judged(log, policy, 2).estimate for policy in (load_policy("columns", log), "columns")]
    assert found == [offline_rl.load_result("run").estimate] * 2
    assert found[0] == pytest.approx(25, abs=0.15)


def _workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Maintenance, 2024"]]).to_excel(book, header=False, index=False)
        frame.to_excel(book, startrow=2, index=False)


SAVINGS = {
    "log.xlsx": _workbook,
    "log.dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "log.parquet": lambda frame, path: frame.to_parquet(path, partition_cols=["action"]),
    "log.txt": lambda frame, path: Path(path).write_text(frame.to_string(index=False)),
    "r.txt": lambda frame, path: frame.to_csv(path, sep=" ", index_label=False, quoting=2),
    "bare.csv": lambda frame, path: frame.to_csv(path, header=False, index=False),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_files_as_people_have_them(cli, name):
    frame = pd.read_csv(EXAMPLES / "maintenance.csv").head(400).dropna(axis=1).round(2)
    SAVINGS[name](frame, name)
    names = {"names": list(frame.columns)} if name == "bare.csv" else {}
    log, clean = load_dataset(name, columns=MACHINES, **names), load_dataset(frame, columns=MACHINES)
    assert log.transitions.digest == clean.transitions.digest
    flags = ["--names", ",".join(frame.columns)] * bool(names)
    finished = cli(EXAMPLES / "proposal.csv", name, "--output", "out.csv", *flags, program="offline-rl-act")
    assert (finished.err, len(pd.read_csv("out.csv"))) == ("", 400)


def test_what_a_file_leaves_open_is_asked():
    frame = promotions(4, 30)
    frame.drop(columns="step").to_parquet("parts", partition_cols=["action"])
    frame.to_csv("bare.csv", header=False, index=False)
    with pd.ExcelWriter("two.xlsx") as book:
        for name in ("2023", "2024"):
            frame.to_excel(book, sheet_name=name, index=False)
    asked = {"parts": "loses their order", "bare.csv": r"dataset\.names", "two.xlsx": r"dataset\.sheet"}
    for path, message in asked.items():
        with pytest.raises(InputError, match=message):
            load_dataset(path)
    assert load_dataset("two.xlsx", sheet="2024").transitions.episodes == 30


def test_rows_that_stand_newest_first_are_not_read_backwards():
    frame = promotions(4, 50).rename(columns={"step": "week"})
    assert load_dataset(frame).transitions.episodes == 50
    with pytest.raises(InputError, match=r"dataset\.columns\.step=week"):
        load_dataset(frame[::-1])


def test_too_many_actions_are_refused_before_the_policy_is_asked():
    frame = pd.DataFrame({"obs_0": np.arange(2500) / 7, "action": np.arange(2500), "reward": 0.0})
    with pytest.raises(InputError, match="2,500 actions"):
        judged(load_dataset(frame), lambda states: pytest.fail("It was asked."))
