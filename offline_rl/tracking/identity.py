"""What makes a run the run it is: its key, its params and its name."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from offline_rl.core.digests import digest, digest_files
from offline_rl.data.transitions import Dataset
from offline_rl.policies.base import Policy
from offline_rl.spec.catalog import OBJECTIVES
from offline_rl.spec.config import flatten
from offline_rl.spec.rules import uses_divergence
from offline_rl.spec.schema import Spec

NAMED_BY = {"policy.kind": "policy"} | {
    f"{group}.name": group
    for group in ("algorithm", "divergence", "regularizer", "dataset", "model", "solver")
}
LEFT_OUT_OF_NAMES = ("algorithm", "dataset", "seed", "dataset.id", "dataset.path", "dataset.store")


@cache
def code_version() -> str:
    """The release, and a digest of the source that is actually running."""
    sources = Path(__file__).resolve().parents[1].rglob("*.py")
    return f"{version('offline_rl')}+{digest_files(sources)[:12]}"


@dataclass(frozen=True)
class Identity:
    key: str
    name: str
    params: dict[str, str]
    config: dict[str, Any]
    tags: dict[str, str]


def identify(
    spec: Spec, dataset: Dataset | None, policies: Sequence[Policy], extensions: Sequence[Path] = ()
) -> Identity:
    """``extensions`` are source files outside the package that the run depends on."""
    # The URI is left out because it may hold a password.
    config = spec.model_dump(exclude={"force": True, "tracking": {"uri"}})
    if not uses_divergence(spec):
        config["divergence"] = None
    if OBJECTIVES[spec.algorithm.objective].learns:
        config["policy"] = None
    params = {NAMED_BY.get(key, key): str(value) for key, value in flatten(config) if value is not None}
    params.setdefault("divergence", "none")
    essential = {key: value for key, value in params.items() if key != "solver.checkpoint_seconds"}
    # Without the route, which a run that failed before reading its data never chose.
    asked = {
        key: value
        for key, value in essential.items()
        if key in spec.explicit or key not in ("model", "solver")
    }
    tags = {"code_version": code_version(), "config_digest": digest(asked)}
    if dataset:
        params["dataset_digest"] = dataset.transitions.digest
        tags["dataset_name"] = dataset.name
    if policies:
        params["policy_digest"] = digest([policy.digest for policy in policies])
    contents = (params.get("dataset_digest"), params.get("policy_digest"), dataset and asdict(dataset.origin))
    key = digest(essential, contents, code_version(), digest_files(extensions))
    return Identity(key, _name(spec, params), params | {"code_version": code_version()}, config, tags)


def _name(spec: Spec, params: dict[str, str]) -> str:
    """The algorithm, the data, whatever else the user set, and the seed."""
    source = spec.dataset.id or (spec.dataset.path and Path(spec.dataset.path).name) or spec.dataset.name
    chosen = [
        f"{key.rpartition('.')[2]}={Path(params[key]).name}"
        for key in sorted(spec.explicit & params.keys())
        if key not in LEFT_OUT_OF_NAMES
        and not key.startswith(("truth.", "tracking.", "interval.", "dataset.columns."))
    ]
    return " ".join([spec.algorithm.name, source, *chosen, f"seed={spec.seed}"])[:250]
