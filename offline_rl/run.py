"""One recorded run: reuse it if it has finished, and otherwise fit, assess and record."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name

from offline_rl.assessment.assess import assess
from offline_rl.assessment.oracle import Oracle
from offline_rl.assessment.result import Result
from offline_rl.core.errors import InvalidCombination, blame
from offline_rl.data.transitions import Dataset
from offline_rl.inputs import load_mu
from offline_rl.methods.fit import route
from offline_rl.policies.base import Policy
from offline_rl.spec.schema import Spec
from offline_rl.tracking import outputs, store
from offline_rl.tracking.delivery import Courier, deliver_waiting
from offline_rl.tracking.identity import Identity, identify
from offline_rl.tracking.journal import open_journal
from offline_rl.tracking.recorder import Recorder


@dataclass(frozen=True)
class Outcome:
    result: Result
    name: str
    reused: bool
    link: str | None
    tracking_failure: str | None


def run(
    spec: Spec,
    dataset: Dataset,
    policies: Sequence[Policy],
    folder: Path,
    tags: dict[str, str] | None = None,
    show: Callable[[int, int], None] = lambda step, total: None,
) -> Outcome:
    uri, mu = store.resolve_uri(spec.tracking.uri), load_mu(spec, dataset)
    spec = route(spec, dataset.transitions)
    identity = identify(spec, dataset, [*policies, *filter(None, [mu])], _extensions(spec))
    identity = _tagged(identity, tags)
    with open_journal(identity.key, uri, spec.force) as journal:
        courier, reused = Courier(journal, uri), journal.finished
        if not reused:
            oracle = Oracle(spec, dataset)
            journal.begin(identity, spec.tracking.experiment)
            recorder = Recorder(journal, courier, oracle, spec.truth.curve_points, show)
            try:
                result = assess(spec, dataset, policies, mu, oracle, recorder)
                outputs.write_outputs(journal.outputs, result, identity.config, _page(result, dataset))
            except InvalidCombination:
                raise  # Skipped, which is no failure to record.
            except BaseException as error:
                failed = isinstance(error, Exception)
                journal.end("FAILED" if failed else "KILLED", str(error) if failed else None)
                courier.deliver()
                raise
            journal.add(journal.last_step, result.scalars())
            courier.mark_pending()
            journal.end("FINISHED")
        journal.update(tags=identity.tags, copies=[str(folder.absolute() / outputs.RESULT)])
        delivered = courier.deliver(only_if_missing=reused)
        outputs.copy_outputs(journal.outputs, folder)
        result = outputs.read_outputs(journal.outputs)
    if delivered:
        deliver_waiting(uri)
    return Outcome(result, identity.name, reused, courier.link, courier.failure)


def record_failure(spec: Spec, error: Exception, tags: dict[str, str]) -> None:
    """A sweep's job that could not load its inputs, so that reports can count it."""
    uri, identity = store.resolve_uri(spec.tracking.uri), identify(spec, None, [])
    with open_journal(identity.key, uri, force=False) as journal:
        journal.begin(_tagged(identity, tags), spec.tracking.experiment)
        journal.end("FAILED", str(error))
        Courier(journal, uri).deliver()


def _tagged(identity: Identity, tags: dict[str, str] | None) -> Identity:
    return replace(identity, tags=identity.tags | (tags or {}))


def _extensions(spec: Spec) -> list[Path]:
    if spec.divergence is None:
        return []
    with blame(f"divergence={spec.divergence.name}"):
        return [Path(inspect.getfile(resolve_name(spec.divergence.path)))]


def _page(result: Result, dataset: Dataset) -> str | None:
    if result.verdict is None:
        return None
    from offline_rl.report.page import render_page  # Matplotlib is slow to import.

    return render_page(result, dataset)
