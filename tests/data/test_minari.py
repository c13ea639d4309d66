import json
import shutil
from pathlib import Path

import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.storage import remotes

import offline_rl
from offline_rl import InputError, load_dataset
from offline_rl.data.minari_store import folder_of
from tests.helpers import constant, evaluate, learn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ID = "tests/walk-v0"


def create(observations=None, space=None, **options):
    observations = np.array([0, 1, 2, 3]) if observations is None else observations
    infos = {"nested": {"deep": np.zeros(4)}, "ragged": np.zeros(2)} if "data_format" not in options else None
    flags = {"terminations": [False, False, True], "truncations": [False] * 3}
    episode = EpisodeBuffer(
        observations=observations, actions=np.zeros(3, int), rewards=[1.0] * 3, infos=infos, **flags
    )
    if "env" not in options:
        options |= {"observation_space": space or spaces.Discrete(4), "action_space": spaces.Discrete(1)}
    return Path(minari.create_dataset_from_buffers(ID, [episode], **options).spec.data_path)


def edit_metadata(folder, **changes):
    file = folder / "metadata.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("options", [{}, {"data_format": "arrow"}])
def test_by_id_or_path_with_odd_infos(options):
    folder = create(**options)
    for source in (ID, folder, folder.parent):
        assert evaluate(load_dataset(source), constant(1.0)).estimate == pytest.approx(2.71)


def test_dict_observations_are_flattened_in_sorted_order():
    box = spaces.Box(-9, 9, (1,))
    create({"z": np.full((4, 1), 2.0), "a": np.full((4, 1), 1.0)}, spaces.Dict([("z", box), ("a", box)]))
    assert load_dataset(ID).transitions.obs[0].tolist() == [1, 2]


def test_an_episode_without_its_last_observation_is_refused():
    create(np.array([0, 1, 2]))
    with pytest.raises(InputError, match="3 observations for 3 actions"):
        load_dataset(ID)


def test_a_changed_reward_changes_the_digest():
    folder = create()
    before = load_dataset(ID).transitions
    with h5py.File(folder / "main_data.hdf5", "r+") as file:
        file["episode_0/rewards"][1] = 7
    after = load_dataset(ID).transitions
    assert after.digest != before.digest
    assert after.rewards.tolist() == [1, 7, 1]


def test_metadata_never_runs_code(tmp_path, monkeypatch):
    (tmp_path / "marker_module.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    folder = create()
    edit_metadata(
        folder, env_spec=json.dumps({"id": "marker_module:Env-v0", "entry_point": "marker_module:Env"})
    )
    result = evaluate(load_dataset(ID), constant(1.0))
    assert result.true_value is None
    assert any("not installed" in note for note in result.notes)
    edit_metadata(folder, action_space=None)
    with pytest.raises(InputError, match="action_space"):
        load_dataset(ID)
    assert not (tmp_path / "ran").exists()


def test_a_registered_environment_gives_the_truth_and_a_score():
    folder = create(env="FrozenLake-v1")
    assert any("reference scores" in note for note in learn(load_dataset(ID), "bc").notes)
    edit_metadata(folder, ref_min_score=-1, ref_max_score=1)
    result = learn(load_dataset(ID), "bc")
    assert (result.true_value, result.true_value_stderr, result.metrics["normalized_score"]) == (0, 0, 50)


class FolderRemote:
    """A stand-in for Minari's remote that serves a local folder."""

    def __init__(self, name, token=None):
        self.root = Path(name)

    def list_datasets(self, prefix=None):
        return [ID]

    def list_namespaces(self):
        return ["tests"]

    def get_dataset_metadata(self, dataset_id):
        return json.loads((self.root / dataset_id / "data/metadata.json").read_text())

    def download_namespace_metadata(self, namespace, path):
        (path / namespace).mkdir(parents=True, exist_ok=True)

    def download_dataset(self, dataset_id, path):
        shutil.copytree(self.root / dataset_id, path / dataset_id)
        if (self.root / "unplugged").exists():
            raise ConnectionError("connection lost")


def test_a_missing_dataset_is_downloaded_whole_or_not_at_all(tmp_path, monkeypatch):
    create()
    remote = (tmp_path / "minari").rename(tmp_path / "remote")
    monkeypatch.setitem(remotes._registry, "folder", lambda: FolderRemote)
    monkeypatch.setenv("MINARI_REMOTE", f"folder://{remote}")
    (remote / "unplugged").touch()
    with pytest.raises(InputError, match="connection lost"):
        load_dataset(ID)
    assert not (tmp_path / "minari" / ID).exists()
    (remote / "unplugged").unlink()
    assert len(load_dataset(ID).transitions) == 3
    assert minari.load_dataset(ID).total_steps == 3


@pytest.mark.long
def test_the_door_demonstrations_train_score_save_and_reload(public_data):
    dataset = load_dataset(public_data / "minari_door_human/D4RL/door/human-v2")
    data = dataset.transitions
    assert (data.episodes, len(data), data.steps.max()) == (25, 6729, 299)  # Its metadata says 200 steps.
    result = learn(dataset, "cql", gamma=0.99, solver__steps=30, truth__episodes=2)
    score = 100 * (result.metrics["return_greedy"] + 45.807) / (2940.578 + 45.807)
    assert result.metrics["normalized_score"] == pytest.approx(score, abs=1e-3)
    offline_rl.save_policy(result.policy, "door")
    actions = offline_rl.load_policy("door", greedy=True)(data.obs)
    assert np.array_equal(actions, result.policy.as_greedy()(data.obs))
    assert np.abs(actions).max() <= 1


def test_a_relative_root_and_a_damaged_cache(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "relative")
    first = load_dataset("frozen_lake", episodes=5)
    for file in Path(".offline_rl/flat").iterdir():
        file.write_bytes(file.read_bytes()[:50])
    assert load_dataset(first.name).transitions.digest == first.transitions.digest


def pendulum_with(**changes):
    """A dataset whose metadata has these environment specs, given as changes to the logged one."""
    folder = folder_of(load_dataset("pendulum", episodes=3, horizon=10).name) / "data"
    metadata = json.loads((folder / "metadata.json").read_text())
    del metadata["offline_rl"]
    specs = {name: json.dumps(json.loads(metadata["env_spec"]) | each) for name, each in changes.items()}
    (folder / "metadata.json").write_text(json.dumps(metadata | specs))
    return load_dataset(folder)


def test_policies_are_scored_in_the_evaluation_environment():
    dataset = pendulum_with(eval_env_spec={"kwargs": {"g": 0.0}, "max_episode_steps": 7.0})
    assert (dataset.origin.env_kwargs, dataset.origin.time_limit) == ({"g": 0.0}, 7)
    result = learn(dataset, "bc", solver__steps=2, truth__episodes=2)
    assert -7 * 17 < result.metrics["return"] < 0
    assert any("evaluation environment" in note for note in result.notes)


@pytest.mark.parametrize(
    ("wrapper", "judged"), [("RecordEpisodeStatistics", True), ("TransformReward", False)]
)
def test_a_wrapper_that_may_change_the_task_rules_out_a_true_value(wrapper, judged):
    wrappers = [{"name": wrapper, "entry_point": "never:imported", "kwargs": {}}]
    dataset = pendulum_with(env_spec={"additional_wrappers": wrappers})
    assert (bool(dataset.origin.env_id), any(wrapper in note for note in dataset.notes)) == (
        judged,
        not judged,
    )


def test_a_mission_is_left_out():
    space = spaces.Dict({"direction": spaces.Discrete(4), "mission": spaces.Text(20)})
    folder = create({"direction": np.arange(4), "mission": ["reach"] * 4}, space)
    described = json.loads((folder / "metadata.json").read_text())["observation_space"]
    edit_metadata(folder, observation_space=described.replace('"Text"', '"MissionSpace"'))
    assert load_dataset(ID).transitions.obs.tolist() == [[0], [1], [2]]


@pytest.mark.parametrize("continuing", [True, False])
def test_a_goal_that_is_marked_in_the_middle_of_an_episode(continuing):
    folder = create()
    with h5py.File(folder / "main_data.hdf5", "r+") as file:
        file["episode_0/terminations"][:] = [True, False, False]
    edit_metadata(
        folder, env_spec=EnvSpec("Maze-v0", "m:M", kwargs={"continuing_task": continuing}).to_json()
    )
    dataset = load_dataset(ID)
    assert (len(dataset.transitions), bool(dataset.warnings)) == ((3, False) if continuing else (1, True))
