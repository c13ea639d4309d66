"""One recorded run: reuse it if it has finished, and otherwise make and record it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from offline_rl.assessment.result import Result
from offline_rl.config.schema import Spec
from offline_rl.data.dataset import Dataset
from offline_rl.errors import InvalidCombination
from offline_rl.inputs import input_files
from offline_rl.policies.lineage import Lineage
from offline_rl.run import Job, run
from offline_rl.tasks.oracle import Oracle
from offline_rl.tracking import outputs, store
from offline_rl.tracking.delivery import Uploader, deliver_waiting
from offline_rl.tracking.identity import Identity, identify, recordable
from offline_rl.tracking.journal import Journal, open_journal
from offline_rl.tracking.recorder import Recorder


@dataclass(frozen=True)
class Outcome:
    result: Result
    name: str
    reused: bool
    link: str | None
    tracking_failure: str | None


def recorded_run(
    job: Job,
    folder: Path,
    tags: dict[str, str] | None = None,
    show: Callable[[int, int], None] = lambda step, total: None,
    sweep_folder: Path | None = None,
) -> Outcome:
    spec, dataset, uri = job.spec, job.dataset, store.resolve_uri(job.spec.tracking.uri)
    target = outputs.run_folder(folder, input_files(spec, dataset, job.policies))
    on_table = spec.model.name == "table" or (
        spec.algorithm.chooses_among_others and dataset.transitions.finite
    )
    target.require_free(outputs.files_of_a_run(folder, spec.learns, on_table))
    identity = _tagged(identify(spec, dataset, [*job.policies, *job.named.values()]), tags)
    with open_journal(identity.key, uri, spec.force) as journal:
        uploader, reused = Uploader(journal, uri), journal.finished
        if not reused:
            oracle = Oracle(spec, dataset)
            journal.begin(identity, spec.tracking.experiment)
            recorder = Recorder(journal, uploader, oracle, spec, show, folder, Lineage(dataset.fingerprint))
            try:
                result = run(job, oracle, recorder, sweep_folder)
                kept = [journal.checkpoint, journal.snapshots] * spec.learns
                page = _page(result, dataset, identity, journal)
                outputs.write_outputs(journal.outputs, result, identity.config, page, kept)
            except InvalidCombination:
                raise  # Skipped, which is no failure to record.
            except BaseException as error:
                failed = isinstance(error, Exception)
                journal.end("FAILED" if failed else "KILLED", str(error) if failed else None)
                uploader.deliver()
                raise
            journal.add(journal.last_step, {recordable(key): v for key, v in result.scalars().items()})
            uploader.mark_pending()
            journal.end("FINISHED")
        journal.update(tags=identity.tags, copies=[str(folder.absolute() / outputs.RESULT)])
        delivered = uploader.deliver(only_if_missing=reused)
        outputs.copy_outputs(journal.outputs, target)
        stored = outputs.read_outputs(journal.outputs)
        # A policy of the user's own class is not stored.
        result = stored if reused or stored.policy else replace(stored, policy=result.policy)
    if delivered:
        deliver_waiting(uri)
    return Outcome(result, identity.name, reused, uploader.link, uploader.failure)


def record_failure(spec: Spec, error: Exception, tags: dict[str, str]) -> None:
    """A sweep's job that could not load its inputs, so that reports can count it."""
    uri, identity = store.resolve_uri(spec.tracking.uri), identify(spec, None, [])
    with open_journal(identity.key, uri, force=False) as journal:
        journal.begin(_tagged(identity, tags), spec.tracking.experiment)
        journal.end("FAILED", str(error))
        Uploader(journal, uri).deliver()


def _tagged(identity: Identity, tags: dict[str, str] | None) -> Identity:
    return replace(identity, tags=identity.tags | (tags or {}))


def _page(result: Result, dataset: Dataset, identity: Identity, journal: Journal) -> str | None:
    if result.changes is None:
        return None
    from offline_rl.tracking.report.page import render_page

    return render_page(result, dataset, identity.params, journal.points)
