"""An MLflow experiment's runs as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from offline_rl.errors import InputError, blame
from offline_rl.tracking import store

NEVER_GROUPED = ("seed", "dataset.seed", "dataset_digest", "policy_digest", "code_version")
CODE = "code.content"
CONTENTS = ("dataset.content", "policy.content", CODE)
ESTIMATES = ("policy_value", "estimate", "predicted_value", "own_estimate", "holdout_estimate")
"""The metrics that aim at ``true_value``."""

LEADING = (
    "dataset",
    "dataset.id",
    "dataset.path",
    "algorithm",
    "model",
    "solver",
    "regularizer",
    "divergence",
    "policy",
)


@dataclass(frozen=True)
class Runs:
    """The latest run of each config. All three frames are indexed by run id."""

    uri: str
    params: pd.DataFrame
    metrics: pd.DataFrame
    about: pd.DataFrame
    histories: "dict[tuple[str, str], pd.Series[float]]" = field(default_factory=dict)
    """Those that have been fetched, by run and metric."""

    def only(self, keep: "pd.Series[bool]") -> "Runs":
        return replace(self, params=self.params[keep], metrics=self.metrics[keep], about=self.about[keep])

    def where(self, wanted: dict[str, Any]) -> "Runs":
        keep = pd.Series(True, index=self.params.index)
        for key, values in wanted.items():
            allowed = [str(value) for value in (values if isinstance(values, list) else [values])]
            keep &= self.param(key).isin(allowed)
        return self.only(keep)

    def param(self, key: str) -> "pd.Series[str]":
        return self.params[key].fillna("") if key in self.params else pd.Series("", self.params.index)

    def metric(self, name: str) -> "pd.Series[float]":
        return self.metrics[name] if name in self.metrics else pd.Series(float("nan"), self.metrics.index)

    def tag(self, name: str) -> "pd.Series[str]":
        return self.about[name].fillna("") if name in self.about else pd.Series("", self.about.index)

    @property
    def estimated_by(self) -> str:
        """The metric to go by. A learner's ``estimate`` comes from the episodes that it learned from."""
        return "policy_value" if self.metric("policy_value").notna().any() else "estimate"

    @property
    def finished(self) -> "Runs":
        return self.only(self.about["status"] == "FINISHED")

    def varied(self, beside: Sequence[str] = ()) -> list[str]:
        """The fewest params that, with those ``beside``, tell the configs apart, seeds aside."""
        keys = [k for k in self.params if k not in NEVER_GROUPED and not str(k).startswith("chosen.")]
        chosen: list[str] = []
        groups = len(self.params[list(beside)].drop_duplicates()) if beside else 1
        for key in sorted(
            map(str, keys), key=lambda k: (LEADING.index(k) if k in LEADING else len(LEADING), k)
        ):
            if (split := len(self.params[[*beside, *chosen, key]].drop_duplicates())) > groups:
                chosen, groups = [*chosen, key], split
        return chosen or ["algorithm"]

    def history(self, run_id: str, metric: str) -> "pd.Series[float]":
        if (run_id, metric) not in self.histories:
            points = store.connect(self.uri).get_metric_history(run_id, metric)
            values = {point.step: point.value for point in sorted(points, key=lambda point: point.timestamp)}
            self.histories[run_id, metric] = pd.Series(values, dtype=float)
        return self.histories[run_id, metric]


class NoRuns(InputError):
    """There is no such store or experiment, or it is empty."""


def load_runs(uri: str, name: str, command: str | None = None) -> Runs:
    """With a ``command``, only those of that sweep."""
    database = store.sqlite_file(uri)
    if database and not database.exists():
        raise NoRuns(f"{database} does not exist. Work where the sweep ran, or give --uri.")
    with blame("The tracking store"):
        client = store.connect(uri)
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            known = ", ".join(sorted(found.name for found in client.search_experiments()))
            raise NoRuns(f"MLflow has no experiment {name}. It has: {known}.")
        page = client.search_runs([experiment.experiment_id])
        found = list(page)
        while page.token:
            page = client.search_runs([experiment.experiment_id], page_token=page.token)
            found += page
    ours = sorted(
        (
            r
            for r in found
            if "config_digest" in r.data.tags and command in (None, r.data.tags.get(store.COMMAND))
        ),
        key=lambda run: run.info.end_time or run.info.start_time,
    )
    latest = list({run.data.tags["config_digest"]: run for run in ours}.values())
    if not latest:
        raise NoRuns(f"Experiment {name} has no runs.")
    ids = [run.info.run_id for run in latest]
    about = [run.data.tags | {"status": run.info.status, "name": run.info.run_name} for run in latest]
    params, metrics = ([getattr(run.data, part) for run in latest] for part in ("params", "metrics"))
    runs = Runs(uri, pd.DataFrame(params, ids), pd.DataFrame(metrics, ids), pd.DataFrame(about, ids))
    return replace(runs, params=runs.params.assign(**_contents(runs), **_versions(runs)))


def _contents(runs: Runs) -> dict[str, "pd.Series[str]"]:
    """Params that tell apart the files, or the policies, that share a path. A task's log varies by seed."""
    own_log = runs.param("dataset").isin(("file", "minari", "loaded"))
    source = runs.about.reindex(columns=["policy_source"])["policy_source"]
    source = source.fillna(runs.param("policy_digest").where(own_log, ""))
    digests = (
        runs.param("dataset_digest").where(own_log, ""),
        source.where(runs.param("policy.path") != "", ""),
    )
    settings = [runs.param(str(key)) for key in runs.params if str(key).startswith(("dataset", "policy"))]
    groups = [column for column in settings if column.name not in NEVER_GROUPED]
    contents = {}
    for name, digest in zip(CONTENTS, digests, strict=False):
        mixed = digest.where(digest != "").groupby(groups).transform("nunique") > 1
        if mixed.any():
            contents[name] = digest.str[:8].where(mixed, "")
    return contents


def _versions(runs: Runs) -> dict[str, "pd.Series[str]"]:
    """A param that tells apart the versions of users' code, among the runs that name the same classes."""
    named = [
        str(key) for key in runs.params if str(key).endswith(("_target_", ".path", ".candidates", ".task"))
    ]
    classes = [runs.param(key) for key in ("algorithm", *named) if key not in ("dataset.path", "policy.path")]
    version = runs.tag("user_code").str[:8].replace("", "unknown").where(runs.param("dataset_digest") != "")
    mixed = version.groupby(classes).transform("nunique") > 1
    return {CODE: version.where(mixed, "").fillna("")} if mixed.any() else {}
