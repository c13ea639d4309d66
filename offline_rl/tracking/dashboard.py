"""A saved view of MLflow's page of runs, which shows one sweep as a table and as charts.

MLflow does not document the view's format. A test opens it in a browser.
"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from offline_rl.digests import digest
from offline_rl.tracking import store

if TYPE_CHECKING:
    from mlflow import MlflowClient

VIEW = "mlflow.sharedViewState."
COLUMNS = ("policy_value", "estimate", "true_value", "error", "normalized_score")
MOST_GROUPS = 4


def save_view(
    client: "MlflowClient",
    uri: str,
    experiment: str,
    command: str,
    metrics: Sequence[str],
    varied: Sequence[str],
) -> str:
    """The link to it. Runs are grouped by the params that ``varied``, so that a bar is a mean over seeds."""
    key, shown = digest(command), [name for name in COLUMNS if name in metrics]
    values = [name for name in shown if name in ("policy_value", "estimate", "true_value")]
    charts: list[dict[str, Any]] = [{"type": "BAR", "metricKey": name} for name in shown]
    if "true_value" in values[1:]:
        axes = {
            "xaxis": {"key": "true_value", "type": "METRIC"},
            "yaxis": {"key": values[0], "type": "METRIC"},
        }
        charts.insert(len(values), {"type": "SCATTER", **axes})
    common = {"metricSectionId": key, "deleted": False, "isGenerated": False, "runsCountToCompare": 100}
    groups = [{"mode": "param", "groupByData": name} for name in dict.fromkeys(["algorithm", *varied])]
    columns = [*(f"metrics.`{name}`" for name in shown), "tags.`verdict`", "tags.`method`"]
    view = {
        "searchFilter": f"tags.`{store.PARENT}` = '{store.parent_of(client, uri, experiment, command)}'",
        "selectedColumns": columns,
        "columnOrder": columns,
        "groupBy": {"aggregateFunction": "average", "groupByKeys": groups[:MOST_GROUPS]},
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": [each | common | {"uuid": f"{key}-{n}"} for n, each in enumerate(charts)],
        "compareRunSections": [
            {"uuid": key, "name": "Estimated and true", "display": True, "isReordered": False}
        ],
        "isAccordionReordered": True,
    }
    client.set_experiment_tag(experiment, VIEW + key, json.dumps(view))
    return store.link(uri, f"{experiment}/runs?viewStateShareKey={key}&workflowType=machine_learning")
