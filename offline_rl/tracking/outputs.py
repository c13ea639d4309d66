"""A run's folder: ``result.json`` and the files beside it."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from offline_rl.assessment.result import FORMAT, Result
from offline_rl.checkpoints import CHECKPOINT
from offline_rl.config.keys import literal
from offline_rl.errors import InputError
from offline_rl.files import read_json, staged, write_json
from offline_rl.ownership import LEDGER, OutputFolder
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.onnx_export import export_onnx, is_exportable
from offline_rl.policies.saved import DESCRIPTION, SAVED, load_saved, save_policy
from offline_rl.policies.table import TablePolicy
from offline_rl.policies.table_file import write_table_policy

RESULT = "result.json"
ARRAYS = {"ratios": "ratios.npy", "q": "q.npy"}
RESULT_FILES = (RESULT, "config.yaml", "report.html", *ARRAYS.values())
POLICY_FILES = (*(f"policy/{name}" for name in SAVED), "policy.onnx", "policy.csv")


def write_outputs(
    folder: Path, result: Result, config: dict[str, Any], page: str | None, kept: Sequence[Path] = ()
) -> None:
    """``kept`` are files and folders that training left, to be copied if they exist."""
    with staged(folder) as draft:
        draft.mkdir()
        for path in filter(Path.exists, kept):
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, draft / path.name)
        (draft / "config.yaml").write_text(_as_yaml(config), encoding="utf-8")
        for name, file in ARRAYS.items():
            if (values := getattr(result, name)) is not None:
                np.save(draft / file, values)
        if isinstance(result.policy, TablePolicy | NetworkPolicy):
            save_policy(result.policy, draft / "policy")
            if is_exportable(result.policy):
                export_onnx(result.policy, draft / "policy.onnx")
        if isinstance(result.policy, TablePolicy) and not result.policy.terms:
            write_table_policy(result.policy, draft / "policy.csv")
        if page:
            (draft / "report.html").write_text(page, encoding="utf-8")
        write_json(draft / RESULT, result.to_json())


def _as_yaml(config: dict[str, Any]) -> str:
    """For ``--config-path``, to which text such as ${x} would be an interpolation unless escaped."""

    def escaped(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: escaped(item) for key, item in value.items()}
        if isinstance(value, list):
            return [escaped(item) for item in value]
        return literal(value) if isinstance(value, str) else value

    return OmegaConf.to_yaml(escaped(config))


def run_folder(path: Path, inputs: Iterable[Path] = ()) -> OutputFolder:
    return OutputFolder(path, "Choose another hydra.run.dir, or output in Python.", inputs, _presumed(path))


def files_of_a_run(folder: Path, learns: bool, on_table: bool) -> list[str]:
    """Those that it may write."""
    own = [*POLICY_FILES[: None if on_table else -1], CHECKPOINT, *_snapshots(folder)]
    return [*RESULT_FILES, *own * learns]


def copy_outputs(source: Path, folder: OutputFolder) -> None:
    """``result.json`` goes last, so its presence means that the folder is whole.

    An earlier policy that nothing replaces may be the only copy, so it is moved aside, unless it is an input.
    """
    learned = [name for name in folder.known() if name in (*POLICY_FILES, CHECKPOINT) or "snapshots/" in name]
    replaced = POLICY_FILES * (source / "policy").is_dir()
    archived = (
        [] if any(map(folder.is_input, learned)) else [name for name in learned if name not in replaced]
    )
    folder.copy_from(source, RESULT, (*RESULT_FILES, *replaced), archived)


def _snapshots(folder: Path) -> list[str]:
    return [str(file.relative_to(folder)) for name in SAVED for file in folder.glob(f"snapshots/*/{name}")]


def _presumed(folder: Path) -> list[str]:
    """What an earlier release, which kept no ledger, seems to have left."""
    with suppress(InputError):
        if not (folder / LEDGER).exists() and "mlflow_run_id" in read_json(folder / RESULT, FORMAT):
            return files_of_a_run(folder, (folder / "policy" / DESCRIPTION).is_file(), on_table=True)
    return []


def read_outputs(folder: Path) -> Result:
    content = read_json(folder / RESULT, FORMAT)
    beside: dict[str, Any] = {
        name: np.load(folder / file) for name, file in ARRAYS.items() if (folder / file).exists()
    }
    if (folder / "policy").is_dir():
        beside["policy"] = load_saved(folder / "policy")
    return Result.from_json(content, **beside)
