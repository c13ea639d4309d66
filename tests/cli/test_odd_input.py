"""Mistakes and unusual names end in a result or a message, never in another library's error."""

import json
import shutil
from pathlib import Path

import pytest

import offline_rl
from offline_rl import InputError, evaluate, learn, load_dataset, load_policy
from tests.helpers import VECTORS, constant, vector_arguments, vector_frame

LOG, TARGET = load_dataset(vector_frame("episodic")), constant(0.5, 0.5)
MISTAKES = {
    "a frame for a dataset": lambda: evaluate(vector_frame("episodic"), TARGET),
    "a name for a dataset": lambda: learn("gridworld"),
    "arguments swapped": lambda: evaluate(TARGET, LOG),
    "no policy": lambda: evaluate(LOG, None),
    "a list for a log": lambda: load_dataset([1, 2]),
    "settings as text": lambda: evaluate(LOG, TARGET, settings=["gamma=0.5"]),
    "a number for a folder": lambda: evaluate(LOG, TARGET, output=3),
    "text for gamma": lambda: evaluate(LOG, TARGET, gamma="high"),
    "columns as a list": lambda: load_dataset(vector_frame("episodic"), columns=["state"]),
    "a path for a dataset": lambda: load_policy("reference", "gridworld"),
    "a function to save": lambda: offline_rl.save_policy(TARGET, "folder"),
    "a result to export": lambda: offline_rl.export_onnx(evaluate(LOG, TARGET), "policy.onnx"),
    "no such user": lambda: load_dataset("~nobody-has-this-name/log.csv"),
    "a name that is too long": lambda: load_dataset("x" * 5000 + ".csv"),
    "no result there": lambda: offline_rl.load_result("."),
    "an algorithm of None": lambda: evaluate(LOG, TARGET, None),
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_wrong_arguments_get_a_message(mistake):
    with pytest.raises(InputError):
        mistake()


@pytest.mark.parametrize("name", ["a\\b.csv", "log${x}.csv", "~lock.csv", "${.csv", "it's\\${y}.csv"])
def test_odd_names_of_files_and_columns(name, cli):
    vector_frame("episodic").rename(columns={"reward": name}).to_csv(name)
    arguments = [f"dataset.path={name}", f"dataset.columns.reward={name}", "hydra.run.dir=run"]
    status, _, err = cli("dataset=file", *vector_arguments()[2:], *arguments)
    assert (status, err) == (0, "")
    wanted = json.loads(Path("run/result.json").read_text())["estimate"]
    dataset = load_dataset(name, columns={"reward": name})
    policy = load_policy(shutil.copy(VECTORS / "episodic_policy.csv", f"p{name}"))
    assert evaluate(dataset, policy, gamma=0.9, output="again").estimate == wanted


@pytest.mark.long
def test_damaged_state_is_named_or_made_again(cli):
    job = ["dataset=cartpole", "dataset.episodes=10", "truth.episodes=5", "algorithm=importance_sampling"]
    assert cli(*job).status == 0
    for file in Path(".offline_rl").rglob("*.json*"):
        file.write_text("{")
    status, _, err = cli(*job)
    assert (status, "force=true" in err) == (1, True)
    assert cli(*job, "force=true").status == 0
    assert cli(*job, "seed=1").status == 0
