import numpy as np
import pytest
from scipy import stats

from offline_rl import InputError, evaluate, learn, load_dataset
from tests.helpers import codes
from tests.logs.cases import always, holds, stores

OBSERVED = {"obs": ["age", "tier"]}


def by_store(frame):
    """The half-width of half the difference between the arms' stores."""
    means = frame.groupby(["action", "store_id"]).reward.mean()
    return stats.t.ppf(0.975, 38) * np.hypot(stats.sem(means[0]), stats.sem(means[1])) / 2


@pytest.mark.parametrize("columns", [OBSERVED, {"state": "tier"}, OBSERVED | {"cluster": "store_id"}])
def test_the_interval_is_that_of_the_stores_means(columns):
    frame = stores(1)
    result = evaluate(load_dataset(frame, columns=columns), always(1))
    assert np.ptp(result.gain["interval"]) / 2 == pytest.approx(by_store(frame), rel=0.15)
    assert "the 40 clusters of store_id" in " ".join(result.notes)


def test_clusters_are_found_under_any_name_but_an_outcome_is_none():
    frame = stores().rename(columns={"store_id": "q7"})
    assert "clusters of q7" in " ".join(evaluate(load_dataset(frame, columns=OBSERVED), always(1)).notes)
    frame = frame.assign(q7=frame.reward.round().astype(int)).sample(frac=1, random_state=0)
    assert "clusters of" not in " ".join(evaluate(load_dataset(frame, columns=OBSERVED), always(1)).notes)


def test_a_quantity_with_one_common_value_is_no_cluster():
    rng, frame = np.random.default_rng(0), stores().drop(columns="store_id")
    change = np.where(rng.random(4000) < 0.4, 0, rng.normal(0, 12, 4000).round())
    frame = frame.assign(change=change, reward=rng.normal(size=4000) + (change == 0))
    assert evaluate(load_dataset(frame, columns=OBSERVED), always(1)).corrections == []


def test_rankings_subgroups_and_learners_go_by_the_clusters():
    frame = stores()
    log, wide = load_dataset(frame, columns={"state": "tier"}), 0.7 * by_store(frame)
    result = evaluate(log, [always(0), always(1)], settings={"report.by": ["tier"]})
    assert result.selection["winner"] is None
    assert all(np.ptp(row["gain"]["interval"]) / 2 > wide for row in result.subgroups)
    learned = learn(log, "fqi")
    assert np.ptp(learned.gain["interval"]) / 2 > wide and holds(learned.gain["interval"], 0)


def test_stores_that_confound_get_no_answer_until_they_are_observed():
    rng, frame = np.random.default_rng(0), stores()
    level = frame.groupby("store_id").reward.transform("mean")
    frame["action"] = 1 * (rng.random(4000) < np.where(level > level.median(), 0.75, 0.25))
    result = evaluate(load_dataset(frame, columns=OBSERVED), always(1))
    assert (result.verdict["code"], codes(result)) == ("cannot_answer", {"confounded"})
    log = load_dataset(frame, columns={"obs": ["age", "tier", "store_id"]}, categories=["store_id"])
    assert holds(evaluate(log, always(1)).gain["interval"], 0)


def test_an_episode_stays_in_one_cluster():
    frame = stores().assign(episode=np.arange(4000) // 3)
    with pytest.raises(InputError, match="need the same cluster"):
        load_dataset(frame, columns=OBSERVED | {"cluster": "store_id"})
