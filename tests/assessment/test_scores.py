"""Returns and scores are those that the environment, and the papers, would give."""

import json
import warnings
from dataclasses import replace

import gymnasium
import minari
import numpy as np
import pandas as pd
import pytest
from minari.data_collector import EpisodeBuffer

import offline_rl
from offline_rl.data.minari_store import folder_of
from offline_rl.tasks.gym_simulator import register_family
from offline_rl.tasks.reference_scores import d4rl_scoring
from offline_rl.tasks.truth import Environment
from tests.helpers import learn, task

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LEFT, RIGHT, FORWARD, IDLE = 0, 1, 2, 6
ROUTE = [FORWARD] * 5 + [RIGHT] + [FORWARD] * 5


def logged(env_id, episodes, kwargs=None, **metadata):
    """A Minari dataset of these lists of actions, which names its environment as a download would."""
    register_family(env_id)
    env, buffers = gymnasium.make(env_id, **kwargs or {}), []
    for actions in episodes:
        first, steps = env.reset(seed=0)[0], [env.step(action)[:4] for action in actions]
        seen, rewards, terminated, truncated = map(list, zip(*steps, strict=True))
        seen = [first, *seen]
        if isinstance(first, dict):
            seen = {key: [s[key] for s in seen] for key in first}
            seen = {key: own if key == "mission" else np.array(own) for key, own in seen.items()}
        flags = {"terminations": terminated, "truncations": truncated}
        buffers.append(EpisodeBuffer(observations=seen, actions=np.array(actions), rewards=rewards, **flags))
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    if "MiniGrid" in env_id:
        spaces["observation_space"]["mission"] = gymnasium.spaces.Text(
            99, charset="abcdefghijklmnopqrstuvwxyz "
        )
    minari.create_dataset_from_buffers("tests/log-v0", buffers, jpeg_encoding=False, **spaces)
    file = folder_of("tests/log-v0") / "data/metadata.json"
    spec = replace(env.spec, additional_wrappers=()).to_json()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"env_spec": spec} | metadata))
    return "tests/log-v0"


class Scripted(offline_rl.Policy):
    name = digest = "scripted"

    def __init__(self, actions):
        self._actions, self.digest = actions, str(actions)

    def __call__(self, observations, rng=None):
        raise AssertionError

    def act(self, seen, rng=None):
        time = int(seen.stage[0])
        return np.eye(7)[[self._actions[time] if time < len(self._actions) else IDLE] * len(seen)]


@pytest.mark.parametrize(("late", "earned"), [(1, 1 - 0.9 * 12 / 256), (400, 0)])
def test_minigrid_s_own_time_limit_ends_a_return(late, earned):
    log = offline_rl.load_dataset(logged("MiniGrid-Empty-8x8-v0", [ROUTE] * 2))
    judge, policy = Environment(log, 2), Scripted([IDLE] * late + ROUTE)
    assert judge.scores(policy)["return"] == pytest.approx(earned)
    assert judge.value(policy, 0.999).value == pytest.approx(earned * 0.999 ** (late + 10))
    assert any("cuts its own episodes off" in note for note in judge.notes) == (not earned)


def test_without_any_limit_the_log_s_longest_episode_serves_and_is_named():
    result = learn(task("gridworld", episodes=5, horizon=17)[0], "bc")
    assert result.metrics["return"] < 17
    assert any("over 17 steps, the log's longest" in note for note in result.notes)


def test_a_time_limit_that_a_user_s_function_wraps_around_does_not_cut_the_true_value():
    def still(seen):
        return np.zeros((len(seen), 1))

    tasks = [offline_rl.GymTask(lambda n=n: gymnasium.make("Pendulum-v1", n), still) for n in (5, 50)]
    logs = [offline_rl.load_dataset(each, episodes=2) for each in tasks]
    assert [len(log.transitions) for log in logs] == [10, 100]
    short, long = (Environment(log, 2).value(offline_rl.load_policy(still), 0.9) for log in logs)
    assert short == long


def test_a_dataset_s_references_stay_with_its_own_environment(public_data):
    door = public_data / "minari_door_human/D4RL/door/human-v2"
    idle = offline_rl.load_policy(lambda seen: np.zeros((len(seen), 28)))

    def scores(**options):
        return Environment(offline_rl.load_dataset(door, **options), 2).scores(idle)

    own, d4rl = scores(), scores(env="offline_rl/AdroitHandDoor-v0")
    assert own["normalized_score"] == pytest.approx(100 * (own["return"] + 45.80706) / 2986.3854, abs=1e-4)
    assert d4rl["normalized_score"] == pytest.approx(100 * (d4rl["return"] + 56.512833) / 2937.082, abs=1e-4)
    assert scores(env="AdroitHandDoor-v1")["normalized_score"] == d4rl["normalized_score"]
    assert "normalized_score" not in scores(env="AdroitHandDoorSparse-v1")


@pytest.mark.long
def test_the_log_s_return_covers_the_steps_that_a_policy_s_does(public_data):
    log = offline_rl.load_dataset(public_data / "minari_door_human/D4RL/door/human-v2")
    result = learn(log, "bc", solver__steps=2, truth__episodes=2, gamma=0.5)
    assert result.metrics["log_return"] == pytest.approx(174.5, abs=0.05)


def test_a_log_of_shorter_episodes_says_so():
    result = learn(task("pendulum", episodes=4, horizon=30)[0], "bc", solver__steps=2, truth__episodes=2)
    assert any("log_return is not comparable" in note for note in result.notes)


def test_an_ant_that_stays_at_the_goal_scores_one_success():
    kwargs = {"continuing_task": True, "reset_target": False}
    stand_in = "AntMaze_UMaze-v99"

    class AtTheGoal(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

        def __init__(self, continuing_task, **_):
            self._continuing = continuing_task

        def reset(self, seed=None, options=None):
            return np.zeros(1, "f4"), {}

        def step(self, action):
            return np.zeros(1, "f4"), 1.0, not self._continuing, False, {}

    gymnasium.register(stand_in, AtTheGoal, max_episode_steps=700)
    frame = pd.DataFrame({"obs_0": [0.0, 1], "action_0": [0.0, 1], "reward": 0.0})
    log = offline_rl.load_dataset(frame, env=stand_in, env_kwargs=kwargs)
    log = replace(log, origin=replace(log.origin, reference_scores=(0, 450)))  # As Minari's sets have.
    scores = Environment(log, 2).scores(offline_rl.load_policy(lambda seen: np.zeros((len(seen), 1))))
    assert (scores["return"], scores["normalized_score"]) == (700, 100)


def test_the_kitchen_is_scored_from_0_to_4_tasks():
    minari_s = {"remove_task_when_completed": False, "terminate_on_tasks_completed": False}
    scoring = d4rl_scoring("FrankaKitchen-v1", minari_s | {"tasks_to_complete": ["kettle"]})
    assert scoring.kwargs == {"tasks_to_complete": ["kettle"]} | dict.fromkeys(minari_s, True)
    assert scoring.reference == (0, 4, 280)
    assert d4rl_scoring("PointMaze_UMaze-v3", {}) is None


def test_a_dataset_s_requirements_are_compared_with_what_is_installed():
    wanted = ["numpy==1.0.0", "gymnasium>=1", "absent-package==1", "no requirement at all"]
    log = offline_rl.load_dataset(logged("CartPole-v1", [[0, 1]], requirements=wanted))
    (note,) = Environment(log, 2).notes
    assert f"asks for numpy==1.0.0, and returns are measured with {np.__version__}" in note


@pytest.mark.long
def test_an_atari_set_is_scored_and_can_be_read_in_part():
    with warnings.catch_warnings(action="ignore"):
        name = logged("ALE/Breakout-v5", [[1] * 6] * 3, {"max_num_frames_per_episode": 400})
    assert len(offline_rl.load_dataset(name, episodes=2).transitions) == 12
    for options in ({}, {"env": "ale_py:ALE/Breakout-v5", "env_kwargs": {"max_num_frames_per_episode": 400}}):
        log = offline_rl.load_dataset(name, steps=8, **options)
        assert (len(log.transitions), log.transitions.episodes) == (8, 2)
        assert "first 8 of the dataset's 18 steps" in log.notes[-1]
        fire = offline_rl.load_policy(lambda seen: np.tile([0.0, 1, 0, 0], (len(seen), 1)))
        assert Environment(log, 2).scores(fire)["return"] >= 0
