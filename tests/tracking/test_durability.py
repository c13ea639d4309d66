import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import minari
import pytest

from offline_rl.tracking import store
from tests.helpers import JOBS, vector_arguments

TRAINING = [
    "algorithm=cql",
    "dataset=cartpole",
    "dataset.episodes=10",
    "solver.steps=2500",
    "truth.enabled=false",
    "valuation.enabled=false",
    "solver.checkpoint_seconds=0.2",
]


def start(*arguments):
    command = [sys.executable, "-m", "offline_rl", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def wait_for_checkpoints(process, count):
    while len(list(Path().glob(".offline_rl/runs/*/0/checkpoint.pt"))) < count:
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.02)


def weights(folder):
    return Path(folder, "policy/weights.safetensors").read_bytes()


@pytest.mark.long
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_in_the_same_mlflow_run(stop, cli, client):
    process = start(*TRAINING, "hydra.run.dir=run")
    wait_for_checkpoints(process, 1)
    process.send_signal(stop)
    output = process.communicate()[0]
    (stopped,) = client.search_runs(["1"], JOBS)
    assert not Path("run/result.json").exists()
    if stop != signal.SIGKILL:
        assert (process.returncode, stopped.info.status) == (128 + stop, "KILLED")
        assert "Traceback" not in output

    cli(*TRAINING, "hydra.run.dir=run")
    (resumed,) = client.search_runs(["1"], JOBS)
    assert (resumed.info.run_id, resumed.info.status) == (stopped.info.run_id, "FINISHED")
    steps = [point.step for point in client.get_metric_history(resumed.info.run_id, "td_loss")]
    assert len(steps) - 1 == len(set(steps)) == 50  # The result repeats the last point.
    cli(*TRAINING, "hydra.run.dir=straight", "force=true")
    assert weights("run") == weights("straight")


@pytest.mark.long
def test_stopping_a_parallel_sweep_stops_its_workers_cleanly(client):
    process = start(
        "-m",
        *TRAINING,
        "solver.steps=100000",
        "seed=range(4)",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
    )
    wait_for_checkpoints(process, 2)
    process.terminate()
    output = process.communicate()[0]
    assert process.returncode == 143
    assert "4 killed" in output
    assert [run.info.status for run in client.search_runs(["1"], JOBS)] == ["KILLED"] * 2


@pytest.mark.long
def test_eight_processes_share_a_new_store_and_a_new_dataset():
    processes = [start("dataset.episodes=20", "dataset.seed=0", f"seed={seed}") for seed in range(8)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, outputs
    runs = store.connect(store.resolve_uri(None)).search_runs(["1"], JOBS)
    assert [run.info.status for run in runs] == ["FINISHED"] * 8
    assert len(minari.list_local_datasets()) == 1
    assert len(list(Path("outputs").rglob("result.json"))) == 8


@pytest.mark.long
def test_records_reach_a_server_that_was_down(cli, tmp_path):
    with socket.socket() as placeholder:
        placeholder.bind(("127.0.0.1", 0))  # Ours, and not listening.
        port = placeholder.getsockname()[1]
        uri = f"http://127.0.0.1:{port}"
        arguments = [
            *vector_arguments(),
            "algorithm=dualdice",
            "solver=gradient",
            "solver.steps=200",
            f"tracking.uri={uri}",
        ]
        status, out, _ = cli(*arguments, "hydra.run.dir=run")
        assert status == 0
        assert "--sync" in out
        assert json.loads(Path("run/result.json").read_text())["mlflow_run_id"] is None
        assert cli("--sync", "--uri", uri, program="offline-rl-report").status == 1

    options = [
        "--backend-store-uri",
        "sqlite:///mlflow.db",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options], env=quiet, start_new_session=True
    )
    try:
        while cli("--sync", "--uri", uri, program="offline-rl-report").status:
            assert server.poll() is None
            time.sleep(1)
        run_id = json.loads(Path("run/result.json").read_text())["mlflow_run_id"]
        assert store.connect(uri).get_run(run_id).info.status == "FINISHED"
        assert len(store.connect(uri).get_metric_history(run_id, "estimate")) > 2
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def test_a_deleted_run_is_recorded_again(cli, client):
    cli(*vector_arguments())
    client.delete_run(client.search_runs(["1"], JOBS)[0].info.run_id)
    assert "Reused" in cli(*vector_arguments()).out
    assert client.search_runs(["1"], JOBS)[0].data.metrics["transitions"] > 0


def test_no_password_is_shown():
    for uri in ("postgresql://me:secret@localhost/db", "http://me:secret@localhost:5000"):
        assert "secret" not in store.link(uri, "1/runs/abc")
