"""Opens an MLflow store safely, however many processes do so at once, and finds a sweep's parent run."""

import logging
import os
import re
import shlex
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from filelock import FileLock

from offline_rl.digests import digest
from offline_rl.errors import InputError
from offline_rl.files import staged, workspace
from offline_rl.secrets import redacted
from offline_rl.tracking.journal import FORMAT

if TYPE_CHECKING:
    from mlflow import MlflowClient

SQLITE = "sqlite:///"
TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}
"""Tells the dashboard that the experiment holds runs and metrics, not language-model traces."""

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_CONFIGURE_LOGGING": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # The journal is what retries. MLflow's own retries would block training for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}

PARENT, COMMAND = "mlflow.parentRunId", "sweep_command"


def resolve_uri(given: str | None) -> str:
    uri = given or os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(Path("mlflow.db"))
    if database := sqlite_file(uri):
        return _sqlite_uri(database)
    if ("://" not in uri and uri != "databricks") or uri.startswith(("file:", "sqlite:")):
        raise InputError(
            f"tracking.uri={redacted(uri.rpartition('@')[2])} is neither a database nor a server. "
            "Use sqlite:///FILE.db, postgresql://… or http://HOST:PORT."
        )
    # A parser would take a part of such a password for the host or the port, and show it in its error.
    login = re.match(r"\w[\w+]*://[^/:@]*:(.*)@", uri)
    if login and re.search("[/?#]" if uri.startswith("http") else "@", login[1]):
        raise InputError("The password in tracking.uri has one of @ / ? #. Write those as %40 %2F %3F %23.")
    return uri


def sqlite_file(uri: str) -> Path | None:
    return Path(unquote(uri.removeprefix(SQLITE))) if uri.startswith(SQLITE) else None


def _sqlite_uri(path: Path) -> str:
    return SQLITE + str(path.absolute()).replace("%", "%25").replace("?", "%3F")


def lock(uri: str) -> FileLock:
    database = sqlite_file(uri)
    return FileLock(f"{database}.lock" if database else workspace() / "locks" / digest(uri))


@cache
def _client_class() -> "type[MlflowClient]":
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient  # Only now: it reads those variables on import, and is slow.

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return MlflowClient


def connect(uri: str) -> "MlflowClient":
    client_class, database = _client_class(), sqlite_file(uri)
    if uri.startswith("postgresql"):
        _probe(uri)
    with lock(uri):  # MLflow creates its tables without a lock.
        if database and not database.exists():
            with staged(database) as draft:  # A half-made database would never open again.
                client_class(_sqlite_uri(draft)).search_experiments(max_results=1)
        return client_class(uri)


def _probe(uri: str) -> None:
    """Fails at once if the database is down, where MLflow would retry for minutes."""
    from sqlalchemy import NullPool, create_engine

    create_engine(uri, poolclass=NullPool, connect_args={"connect_timeout": 5}).connect().close()


def experiment_id(client: "MlflowClient", uri: str, name: str) -> str:
    with lock(uri):
        found = client.get_experiment_by_name(name)
        if found is None:
            database = sqlite_file(uri)
            # Beside the database, rather than in whichever folder the first run started from.
            artifacts = (database.parent / "mlartifacts" / digest(name)[:8]).as_uri() if database else None
            return str(client.create_experiment(name, artifacts, TRAINING_VIEW))
    if found.lifecycle_stage != "active":
        raise InputError(f"experiment {name} is deleted; restore it or set tracking.experiment")
    return str(found.experiment_id)


def link(uri: str, place: str) -> str:
    """How to open a page among the experiments. No password is shown."""
    page = f"/#/experiments/{place}"
    if uri.startswith("http"):
        address = (
            os.environ.get("OFFLINE_RL_DASHBOARD") or uri
        )  # A browser may know the server by another name.
        return redacted(re.sub(r"//[^/]*@", "//", address)).rstrip("/") + page
    store = shlex.quote(uri) if sqlite_file(uri) else "YOUR_TRACKING_URI"
    return f"MLFLOW_DISABLE_TELEMETRY=true mlflow ui --backend-store-uri {store}\nthen open http://127.0.0.1:5000{page}"


def parent_of(client: "MlflowClient", uri: str, experiment: str, command: str) -> str:
    """One for each command, however often that is run. Jobs may be anywhere, so none waits to close it."""
    mark = digest(command)
    with lock(uri):
        if found := client.search_runs([experiment], f"tags.sweep_parent = '{mark}'", max_results=1):
            return str(found[0].info.run_id)
        tags = {"sweep_parent": mark, "format": str(FORMAT)}
        run_id = str(client.create_run(experiment, tags=tags, run_name=f"sweep {command}"[:250]).info.run_id)
        client.set_terminated(run_id)
    return run_id


def mark_best(client: "MlflowClient", run_id: str, overrides: str) -> None:
    run = client.get_run(run_id)
    parent = run.data.tags[PARENT]
    marked = f"tags.`{PARENT}` = '{parent}' and tags.best_trial = 'true'"
    for earlier in client.search_runs([run.info.experiment_id], marked):
        client.delete_tag(earlier.info.run_id, "best_trial")
    client.set_tag(run_id, "best_trial", "true")
    client.set_tag(parent, "best_run_id", run_id)
    client.set_tag(parent, "best_overrides", overrides)
