"""Copies journals into MLflow. Doing so twice is harmless, so a failure is simply tried again."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import Timeout

from offline_rl.digests import digest
from offline_rl.errors import InputError
from offline_rl.files import workspace, write_json
from offline_rl.secrets import redacted
from offline_rl.tracking import store
from offline_rl.tracking.journal import FORMAT, Journal, lock_of
from offline_rl.tracking.outputs import run_folder
from offline_rl.tracking.policy_model import write_model
from offline_rl.tracking.store import COMMAND, PARENT, parent_of

if TYPE_CHECKING:
    from mlflow import MlflowClient


class Uploader:
    """Delivers one journal to one store."""

    def __init__(self, journal: Journal, uri: str) -> None:
        self._journal, self._uri = journal, uri
        self._name = f"{journal.folder.parent.name}-{journal.folder.name}"
        self._marker = _outbox(uri) / self._name
        self._run_id: str | None = None
        self._sent = 0
        self.link: str | None = None
        self.failure: str | None = None

    def deliver(self, only_if_missing: bool = False) -> bool:
        """Whether the store now has everything. If not, the journal waits in the outbox."""
        only_if_missing &= not self._marker.exists()
        self.mark_pending()
        try:
            self._deliver(only_if_missing)
        except Exception as error:  # Whatever is wrong with the store must not cost the run.
            self.failure = redacted(" ".join(str(error).split()))[:160]
            return False
        self.failure = None
        if self._journal.record["status"] != "RUNNING":
            self._marker.unlink(missing_ok=True)
        return True

    def mark_pending(self) -> None:
        self._marker.parent.mkdir(parents=True, exist_ok=True)
        self._marker.touch()

    def _deliver(self, only_if_missing: bool) -> None:
        client = store.connect(self._uri)
        from mlflow.entities import Metric, Param, RunTag

        journal, record = self._journal, self._journal.record
        if self._run_id is None:
            experiment = store.experiment_id(client, self._uri, record["experiment"])
            run_id, existed = self._find_or_create(client, experiment)
            tags = [RunTag(key, str(value)) for key, value in record["tags"].items()]
            if command := record["tags"].get(COMMAND):
                tags.append(RunTag(PARENT, parent_of(client, self._uri, experiment, command)))
            if existed and only_if_missing:
                client.log_batch(run_id, tags=tags)
                return
            client.log_batch(run_id, params=[Param(*item) for item in record["params"].items()], tags=tags)
            client.update_run(run_id, "RUNNING")
            self._log_dataset(client, run_id)
            self._run_id = run_id
        metrics = [
            Metric(name, value, point["time"], point["step"])
            for point in journal.points[self._sent :]
            for name, value in point["values"].items()
        ]
        client.log_batch(self._run_id, metrics=metrics)
        self._sent = len(journal.points)
        if record["status"] != "RUNNING":
            self._close(client, self._run_id)

    def _find_or_create(self, client: "MlflowClient", experiment: str) -> tuple[str, bool]:
        """Found by a tag that it is created with, so no crash can lead to a second run."""
        record = self._journal.record
        mark = f"{self._name}-{record['started']}"
        found = client.search_runs([experiment], f"tags.journal = '{mark}'", max_results=1)
        tags = {"journal": mark, "format": str(FORMAT)}
        run = found[0] if found else client.create_run(experiment, record["started"], tags, record["name"])
        self.link = store.link(self._uri, f"{experiment}/runs/{run.info.run_id}")
        return run.info.run_id, bool(found)

    def _log_dataset(self, client: "MlflowClient", run_id: str) -> None:
        from mlflow.entities import Dataset, DatasetInput

        record = self._journal.record
        if name := record["tags"].get("dataset_name"):
            source = json.dumps({"uri": name})
            dataset = Dataset(name[-400:], record["params"]["dataset_digest"], "local", source)
            client.log_inputs(run_id, [DatasetInput(dataset, [])])

    def _close(self, client: "MlflowClient", run_id: str) -> None:
        from mlflow.entities import Param, RunTag

        journal, record = self._journal, self._journal.record
        tags = {"error": record["error"] or ""}
        chosen = []
        if journal.finished:
            result = _stamp(journal.outputs / "result.json", run_id)
            chosen = [Param(f"chosen.{key}", str(value)) for key, value in result["settings"].items()]
            tags["warning_codes"] = ",".join(warning["code"] for warning in result["warnings"])
            value = result.get("policy_value") or {}
            tags["verdict"] = value.get("verdict") or (result["verdict"] or {}).get("code", "")
            tags["policy_value_method"] = value.get("method", "")
            tags["method"] = result.get("method") or ""
            tags["device"] = result["settings"].get("device", "cpu")
            tags["decision"] = (result.get("decision") or {}).get("code", "")
            _nest_candidates(client, run_id, result.get("candidates", []))
            client.log_artifacts(run_id, str(journal.outputs))
            if (journal.outputs / "policy").is_dir():
                with tempfile.TemporaryDirectory() as model:
                    write_model(journal.outputs / "policy", Path(model))
                    client.log_artifacts(run_id, model, "model")
            for copy in map(Path, record.get("copies", [])):
                if copy.is_file() and copy.read_bytes() != (journal.outputs / "result.json").read_bytes():
                    _stamp_copy(copy, result)
        client.log_batch(run_id, params=chosen, tags=[RunTag(k, v) for k, v in tags.items() if v])
        if not record["error"]:
            with suppress(Exception):  # It is there only if an earlier attempt failed.
                client.delete_tag(run_id, "error")
        client.set_terminated(run_id, record["status"], record["ended"])


def _nest_candidates(client: "MlflowClient", run_id: str, candidates: list[dict[str, Any]]) -> None:
    """They have no ``config_digest``, so reports do not count them as runs."""
    from mlflow.entities import Metric

    if not candidates:
        return
    experiment = client.get_run(run_id).info.experiment_id
    found = client.search_runs([experiment], f"tags.candidate_of = '{run_id}'")
    known = {run.data.tags["candidate"]: run for run in found}
    for row in candidates:
        tags = {PARENT: run_id, "candidate_of": run_id, "candidate": row["name"], "format": str(FORMAT)}
        tags |= {"chosen": str(row["chosen"]).lower(), "method": row["method"] or row["role"]}
        child = (known.get(row["name"]) or client.create_run(experiment, None, tags, row["name"][:250])).info
        gain = row["gain"] or {}
        limits = dict(zip(("gain_low", "gain_high"), gain.get("interval") or (), strict=False))
        numbers = limits | {"gain": gain.get("estimate"), "cpu_seconds": row["cpu_seconds"]}
        client.log_batch(
            child.run_id, [Metric(k, v, child.start_time, 0) for k, v in numbers.items() if v is not None]
        )
        client.set_terminated(child.run_id)


def _stamp(path: Path, run_id: str) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(path.read_text(encoding="utf-8")) | {"mlflow_run_id": run_id}
    write_json(path, result)
    return result


def _stamp_copy(path: Path, result: dict[str, Any]) -> None:
    """A run's folder written while the store was down gets its id, unless it was reused since."""
    with suppress(ValueError):
        if json.loads(path.read_text(encoding="utf-8")) == result | {"mlflow_run_id": None}:
            with run_folder(path.parent).publishing() as draft:
                write_json(draft / path.name, result)


def _outbox(uri: str) -> Path:
    return workspace() / "outbox" / digest(uri)


class Undelivered(NamedTuple):
    waiting: int
    """For a store that cannot be reached."""
    rejected: list[str]
    """Why each of the others failed."""


def deliver_waiting(uri: str) -> Undelivered:
    """Send what earlier runs could not. One record that fails holds up no other."""
    markers, rejected = sorted(_outbox(uri).glob("*")), list[str]()
    for position, marker in enumerate(markers):
        folder = workspace().joinpath("runs", *marker.name.split("-"))
        with suppress(Timeout), lock_of(folder).acquire(blocking=False):
            if failure := _deliver_one(marker, folder, uri):
                if not _reachable(uri):
                    return Undelivered(len(markers) - position, rejected)
                rejected.append(failure)
    return Undelivered(0, rejected)


def _deliver_one(marker: Path, folder: Path, uri: str) -> str | None:
    try:
        journal = Journal(folder)
    except InputError as error:
        marker.unlink(missing_ok=True)
        return str(error)
    if not journal.record:
        marker.unlink(missing_ok=True)
    if not marker.exists():
        return None
    if journal.record["status"] == "RUNNING":  # Its lock was free, so it is dead.
        journal.end("KILLED")
    uploader = Uploader(journal, uri)
    return None if uploader.deliver() else f"{journal.record['name']}: {uploader.failure}"


def _reachable(uri: str) -> bool:
    with suppress(Exception):
        store.connect(uri).search_experiments(max_results=1)
        return True
    return False
