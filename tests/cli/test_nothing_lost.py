"""Foreign files and a secret in the way of every command: the files stay whole, and it shows nowhere."""

import http.server
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.helpers import ROOT

SECRET = "s3cr3t-Pw9"
EXAMPLES = ROOT / "examples"
LOG = [
    *f"dataset=file dataset.path={EXAMPLES / 'maintenance.csv'} gamma=0.9 valuation.enabled=false".split(),
    *["dataset.columns.episode=machine", "dataset.columns.step=week", "dataset.columns.reward=profit"],
]
NAMES = [
    "result.json",
    "config.yaml",
    "report.html",
    "ratios.npy",
    "q.npy",
    "policy.csv",
    "policy.onnx",
    "policy/policy.json",
    "checkpoint.pt",
    "status.json",
    "other/status.json",
    "0/status.json",
    "0/config.yaml",
    "1/result.json",
    "1/error.txt",
    "multirun.yaml",
    ".hydra/config.yaml",
    "optimization_results.yaml",
    "report.md",
    "records.jsonl",
    "actions.csv",
    "notes.txt",
]
SEARCH = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "optimized_metric=estimate"]
COMMANDS = {
    "run": ["algorithm=fqi", *LOG, "hydra.run.dir=here"],
    "refused": ["algorithm=fqi", *LOG, "gamma=1.5", "hydra.run.dir=here"],
    "sweep": ["-m", "algorithm=fqi", *LOG, "seed=0,1", "hydra.sweep.dir=here"],
    "failing sweep": ["-m", "algorithm=fqi", *LOG, "dataset.columns.action=nothing", "hydra.sweep.dir=here"],
    "search": [
        "-m",
        *SEARCH,
        "hydra.sweeper.direction=maximize",
        "algorithm=fqi",
        *LOG,
        "seed=0,1",
        "hydra.sweep.dir=here",
    ],
    "config": ["--cfg", "all"],
}


@pytest.fixture
def store():
    """The address, with a password, of a tracking server that is down."""

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://someone:{SECRET}@127.0.0.1:{server.server_port}"
        server.shutdown()


def planted(seed):
    rng, files = random.Random(seed), {}
    for name in rng.sample(NAMES, rng.choice([1, 3, 8])):
        path = Path("here", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        files[path] = rng.choice(['{"mine": 1}', '{"format": 1, "status": "mine"}', "mine: 1\n"])
        path.write_text(files[path])
    return files


def assert_safe(files, shown):
    assert {path: path.read_text() for path in files} == files
    assert SECRET not in shown
    assert not [path for path in Path().rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("command", COMMANDS)
def test_runs_and_sweeps(cli, store, command, seed):
    files = planted(f"{command}{seed}")
    finished = cli(*COMMANDS[command], f"tracking.uri={store}")
    assert_safe(files, finished.out + finished.err)


@pytest.mark.parametrize("seed", range(3))
def test_the_other_commands(cli, store, seed):
    assert cli("algorithm=fqi", *LOG, "hydra.run.dir=run").status == 0
    files, table = planted(seed), EXAMPLES / "maintenance.csv"
    runs = [cli("run", table, "--output", path, program="offline-rl-act") for path in files]
    runs.append(cli("offline_rl", "--output", "here", program="offline-rl-report"))
    runs.append(cli("offline_rl", "--tracking-uri", store, program="offline-rl-report"))
    runs.append(cli("CartPole-v1", "--id", store, program="offline-rl-collect"))
    assert_safe(files, "".join(each.out + each.err for each in runs))


def test_a_refused_command_changes_nothing_and_an_input_is_never_written(cli):
    assert cli(*COMMANDS["run"]).status == 0
    before = {path: path.read_bytes() for path in Path("here").rglob("*") if path.is_file()}
    assert cli(*COMMANDS["refused"]).status == 1
    table = EXAMPLES / "maintenance.csv"
    assert cli("here/policy.csv", table, "--output", "here/policy.csv", program="offline-rl-act").status == 1
    assert {path: path.read_bytes() for path in Path("here").rglob("*") if path.is_file()} == before
    assert cli(*COMMANDS["run"], "gamma=0.5").status == 0
    assert Path("here/result.json").read_bytes() != before[Path("here/result.json")]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_a_killed_sweep(store, seed):
    Path("here/other").mkdir(parents=True)
    files = {Path("here/other/status.json"): '{"mine": 1}', Path("here/notes.txt"): "mine"}
    for path, content in files.items():
        path.write_text(content)
    command = [sys.executable, "-c", "from offline_rl.cli.main import main; main()", *COMMANDS["sweep"]]
    command += [f"tracking.uri={store}", *["hydra/launcher=submitit_local"] * (seed == 0)]
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "start_new_session": True,
    }
    with subprocess.Popen(command, **options) as process:
        while not Path("here/0").exists() and process.poll() is None:
            time.sleep(0.02)
        time.sleep(random.Random(seed).random() * 3)
        os.killpg(process.pid, signal.SIGKILL)
        assert_safe(files, process.communicate()[0])
    again = subprocess.run(command, **options)
    assert_safe(files, again.stdout)
    assert Path("here/1/result.json").exists()
