import os

# Before NumPy and torch load: test processes share the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The expected numbers are the CPU's. `make gpu-check` tries a GPU.

import logging
import shutil
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ.get("OFFLINE_RL_DATA", "/nonexistent")).absolute()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    for name in ("MLFLOW_TRACKING_URI", "OFFLINE_RL_HOME", "HYDRA_FULL_ERROR"):
        monkeypatch.delenv(name, raising=False)
    # Hydra can leave a handler on a test's captured output, which is closed once that test ends.
    root = logging.getLogger()
    handlers, level = list(root.handlers), root.level
    yield
    root.handlers[:] = handlers
    root.setLevel(level)


@pytest.fixture
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("OFFLINE_RL_DATA does not name a folder of the public datasets")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from offline_rl.tracking import store

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    store.connect(f"sqlite:///{path}")
    return path


@pytest.fixture
def client(empty_store, tmp_path):
    """A client of the default store, which is copied because creating one takes seconds."""
    from offline_rl.tracking import store

    shutil.copy(empty_store, tmp_path / "mlflow.db")
    return store.connect(store.resolve_uri(None))


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(client, capsys, monkeypatch):
    """Runs a command in this process, which saves the imports."""
    from offline_rl.cli import act, collect, main, report

    def run(*arguments, program="offline-rl"):
        monkeypatch.setattr(sys, "argv", [program, *map(str, arguments)])
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        status = 0
        try:
            {"": main, "-report": report, "-act": act, "-collect": collect}[
                program.removeprefix("offline-rl")
            ].main()
        except SystemExit as stop:
            status = stop.code or 0
        finally:
            os.environ.pop("HYDRA_FULL_ERROR", None)
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return Finished(status, *capsys.readouterr())

    return run
