from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import InputError, load_dataset
from tests.helpers import SHOP_COLUMNS, shop_log


def test_two_logs_that_each_lack_an_action_value_both():
    def log(action, reward):
        rows = {"state": "s", "action": action, "reward": reward, "terminated": True}
        return pd.DataFrame(rows | {"episode": range(50)})

    parts = [log("b", 3.0), log("a", 1.0)]
    for joined in (load_dataset(parts), load_dataset(list(map(load_dataset, parts)))):
        assert joined.transitions.episodes == 100
        values = [
            offline_rl.evaluate(joined, lambda states, a=a: np.full(len(states), a)).estimate for a in "ab"
        ]
        assert values == pytest.approx([1, 3])


def test_tables_as_saved_in_two_places_equal_the_whole_one():
    frame, ids = shop_log(200).assign(episode=range(200), terminated=True), "episode"
    early = frame[ids] < 100
    frame[early].to_csv("early.csv", index=False)
    later = frame[~early].assign(**{ids: frame[ids] - 100})
    later.iloc[:, ::-1].rename(columns=str.upper).to_csv("later.csv", index=False, sep=";", decimal=",")
    early_file = Path("early.csv")
    early_file.write_text(early_file.read_text().replace("\n", ",\n"))
    whole, joined = (load_dataset(each, columns=SHOP_COLUMNS) for each in (frame, ["early.csv", "later.csv"]))
    assert sorted(joined.returns) == pytest.approx(sorted(whole.returns))
    assert np.sort(joined.transitions.obs, axis=0) == pytest.approx(np.sort(whole.transitions.obs, axis=0))


def test_logs_of_one_task_keep_its_true_value():
    logs = [load_dataset("frozen_lake", episodes=300, behavior=q, seed=n) for n, q in enumerate((0.3, 0.9))]
    joined = load_dataset([log.name for log in logs])
    assert list(joined.returns) == [*logs[0].returns, *logs[1].returns]
    result = offline_rl.evaluate(joined, offline_rl.load_policy("reference", logs[0]))
    assert result.interval[0] < result.true_value < result.interval[1]


def test_one_logs_last_episode_does_not_run_into_the_next():
    walk = pd.DataFrame({"state": [0, 1, 0], "action": 0, "reward": 1.0, "next_state": [1, 0, 0]})
    assert load_dataset([walk, walk]).transitions.episodes == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.assign(cost=1), "has the columns cost"),
        (lambda frame: frame.assign(reward=[1, "much"]), "row 2 of log 2"),
        (lambda frame: load_dataset("cartpole", episodes=2), "different states: labels; 4 numbers"),
    ],
)
def test_logs_that_do_not_fit_together_are_refused(change, cause):
    frame = pd.DataFrame({"episode": [0, 1], "state": 0, "action": [0, 1], "reward": 1.5, "terminated": True})
    with pytest.raises(InputError, match=cause):
        load_dataset([frame, change(frame)])
