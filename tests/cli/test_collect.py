from pathlib import Path

import minari
import numpy as np
import pytest

import offline_rl

ID = "mine/mix-v0"


@pytest.fixture
def collect(cli):
    Path("rules.py").write_text(
        "import numpy as np\n"
        "def left(obs): return np.tile([1.0, 0.0], (len(obs), 1))\n"
        "def still(obs): return np.zeros((len(obs), 1))\n"
    )
    return lambda *arguments: cli(*arguments, "--id", ID, program="offline-rl-collect")


def test_each_policy_logs_its_share_with_its_own_propensities(collect):
    mix = ["--policy", "rules.py", "name=left", "noise=0.2", "share=3", "--policy", "uniform"]
    status, out, err = collect("CartPole-v1", "--steps", 2000, "--reference-scores", 20, 500, *mix)
    assert (status, err) == (0, "")
    assert "Logged 2,000 transitions" in out
    log = offline_rl.load_dataset(ID)
    data = log.transitions
    assert data.actions[:1500].mean() == pytest.approx(0.1, abs=0.03)
    assert data.propensities == pytest.approx(np.append(0.9 - 0.8 * data.actions[:1500], np.full(500, 0.5)))
    assert (log.origin.env_id, log.origin.time_limit, log.origin.reference_scores) == (
        "CartPole-v1",
        500,
        (20, 500),
    )
    assert minari.load_dataset(ID).total_steps == 2000
    assert "exists, and is kept" in collect("CartPole-v1").err


def test_continuous_noise_is_on_the_scale_of_the_bounds(collect):
    options = ["--steps", 1000, "--horizon", 40, "--env-kwargs", "{g: 2.0}"]
    assert collect("Pendulum-v1", *options, "--policy", "rules.py", "name=still", "noise=0.1").status == 0
    log = offline_rl.load_dataset(ID)
    assert log.transitions.actions.std() == pytest.approx(0.2, rel=0.1)
    assert (log.transitions.episodes, log.origin.env_kwargs) == (25, {"g": 2.0})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Nowhere-v0"], "Nowhere"),
        (["CliffWalking-v1"], "--horizon"),
        (["CartPole-v1", "--policy", "rules.py"], "name=FUNCTION"),
        (["CartPole-v1", "--policy", "uniform", "shar=2"], "shar is refused"),
        (["CartPole-v1", "--policy", "uniform", "share=-1"], "share is refused"),
        (["CartPole-v1", "--policy", "uniform", "noise=2"], "at most 1"),
        (["CartPole-v1", "--policy", "missing"], "missing"),
        (["CartPole-v1", "--steps", 10**9], "limit"),
        (["CartPole-v1", "--env-kwargs", "3"], "map names"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(collect, arguments, cause):
    status, _, err = collect(*arguments)
    assert status == 1
    assert cause in err
    assert not Path("minari", ID).exists()


def test_the_advice_on_a_policy_table_names_options_of_this_command(collect):
    rows = "".join(f"{state};1;1,000;é\n" for state in range(16))
    Path("down.csv").write_text(f"state;action;probability;remark\n{rows}", encoding="windows-1252")
    command = ["FrozenLake-v1", "--steps", 50, "--policy", "down.csv"]
    assert "as in encoding=windows-1252" in collect(*command).err
    assert "give decimal='.' or decimal=','" in collect(*command, "encoding=windows-1252").err
    assert collect(*command, "encoding=windows-1252", "decimal=,").err == ""
    assert set(offline_rl.load_dataset(ID).transitions.actions) == {1}
