"""Applies a saved policy to a table of any length."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from offline_rl.arrays import Array, draw_columns
from offline_rl.data import field_reader
from offline_rl.data.observed import Observed
from offline_rl.data.read.formats import read_sheet
from offline_rl.data.read.streams import TableReader, TableWriter
from offline_rl.data.sheet import Layout, Sheet, key
from offline_rl.data.spaces import Labels, Vectors
from offline_rl.data.totals import Totals
from offline_rl.errors import InputError
from offline_rl.files import existing, user_path
from offline_rl.ownership import OutputFolder
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.saved import SAVED, load_saved, saved_folders
from offline_rl.policies.table import TablePolicy
from offline_rl.policies.table_file import read_table_policy, table_layout

Saved = TablePolicy | NetworkPolicy


class Options(NamedTuple):
    probabilities: bool
    greedy: bool
    seed: int
    stage: int | None
    encoding: str
    decimal: str | None
    day_first: str | None
    sheet: str | None = None
    names: str | None = None

    def applied_to(self, layout: Layout) -> Layout:
        return replace(
            layout,
            decimal=self.decimal,
            encoding=self.encoding,
            day_first=None if self.day_first is None else self.day_first == "true",
            option=lambda name: f"--{name.replace('_', '-')} ",
        )


def apply_policy(policy_path: str, table_path: str, output: Path, options: Options) -> list[str]:
    """Returns what there is to say. The output appears only once it is whole."""
    policy = _opened(policy_path, options)
    table = existing(table_path, "TABLE")
    output = user_path(output, "--output")
    if output.is_dir() or (output.exists() and output.samefile(table)):
        raise InputError(f"--output {output} is {'a folder' if output.is_dir() else 'the table itself'}.")
    if options.probabilities and policy.actions is None:
        raise InputError("--probabilities needs discrete actions.")
    if options.stage is not None and not policy.observation_space.context.horizon:
        raise InputError("--stage has no effect: the policy does not depend on the stage.")
    names = tuple(name.strip() for name in options.names.strip("[]").split(",")) if options.names else ()
    layout = replace(options.applied_to(_layout(policy)), sheet=options.sheet, names=names)
    reader = TableReader(table, layout, whole=policy.observation_space.context.has_past)
    acting = _Acting(policy, options)
    source = existing(policy_path, "POLICY")
    inputs = [source, *(file for name in SAVED for file in source.rglob(name))]
    advice = "Choose another --output, or move that file."
    folder = OutputFolder(output.parent, advice, inputs)
    folder.require_free([output.name])
    with folder.publishing() as draft, closing(TableWriter(draft / output.name)) as writer:
        for sheet in reader:
            writer.write(acting.on(sheet), reader.delimiter)
    mix = ", ".join(
        f"{action} {count / acting.mix.total():.1%}" for action, count in acting.mix.most_common(12)
    )
    remarks = (
        remark.format(rows=f"{count:,} row{'s' * (count > 1)}")
        for remark, count in acting.remarks.items()
        if count
    )
    return [f"Wrote {acting.rows:,} rows to {output}" + (f": {mix}." if mix else "."), *remarks]


def _opened(name: str, options: Options) -> Saved:
    path, policy = existing(name, "POLICY"), None
    if path.suffix.lower() in (".py", ".onnx", ".json", ".safetensors") and path.is_file():
        raise InputError(f"{path} is neither a saved policy's folder nor a policy table.")
    if path.is_dir():
        first, *others = saved_folders(path)
        if others:
            raise InputError(f"{path} holds {len(others) + 1} policies. Name one, such as {first}.")
        policy = load_saved(first)
    policy = policy or read_table_policy(read_sheet(path, options.applied_to(table_layout())))
    return policy.as_greedy() if options.greedy else policy


def _layout(policy: Saved) -> Layout:
    space = policy.observation_space
    if isinstance(space, Labels):
        return Layout({key(space.name or "state"), "state"}.__contains__, lambda _: False)
    names = set(map(key, space.names or (f"obs_{n}" for n in range(space.observed))))
    numbers = names - {key(field.name) for field in space.fields if field.kind != "number"}
    return Layout((names - numbers).__contains__, lambda column: column in numbers or f"{column}0" in numbers)


class _Acting:
    def __init__(self, policy: Saved, options: Options) -> None:
        self._policy, self._options, self._rng = policy, options, np.random.default_rng(options.seed)
        self.rows, self.mix, self.remarks = 0, Counter[object](), Counter[str]()
        self._totals = Totals(policy.observation_space)

    def on(self, sheet: Sheet) -> pd.DataFrame:
        policy, table = self._policy, sheet.table().reset_index(drop=True)
        answer, rows, seen, stored = policy.on_table(sheet, self._rng, self._options.stage, self._totals)
        self._remark(sheet.subset(rows), seen, stored)
        self.remarks["Taken for totals, and given no action: {rows}."] += int((~rows).sum())
        if policy.actions is None:
            names = ["action"] if answer.shape[1] == 1 else [f"action_{n}" for n in range(answer.shape[1])]
            added = pd.DataFrame(answer, columns=names)
        else:
            chosen = pd.Series(Labels(policy.actions).raw(draw_columns(answer[rows], self._rng)))
            self.mix.update(chosen.value_counts().to_dict())
            added = chosen.to_frame("action").astype("Int64" if chosen.dtype.kind == "i" else str)
            added = added.set_axis(table.index[rows]).reindex(table.index)
            if self._options.probabilities:
                added[[f"probability_{label}" for label in policy.actions]] = answer
        self.rows += len(table)
        return pd.concat([table.rename(columns=self._moved_aside(table, added)), added], axis=1)

    def _moved_aside(self, table: pd.DataFrame, added: pd.DataFrame) -> dict[str, str]:
        moved = {}
        for name in table.columns[[key(column) in map(key, added.columns) for column in table.columns]]:
            moved[name] = f"logged_{name}"
            while moved[name] in table:
                moved[name] = f"logged_{moved[name]}"
            self.remarks[_literal(f"The table's own column {name} is now called {moved[name]}.")] = 1
        return moved

    def _remark(self, sheet: Sheet, seen: Observed, stored: Array) -> None:
        space, remarks = self._policy.observation_space, self.remarks
        context = space.context
        if context.horizon and seen.stage is not None:
            remarks["Past the horizon, and treated as its last stage: {rows}."] += int(
                (seen.stage >= context.horizon).sum()
            )
        if seen.position is not None:
            remarks["With no earlier row, and so taken for an episode's first: {rows}."] += int(
                (seen.position == 0).sum()
            )
        if isinstance(space, Vectors):
            for name, count in field_reader.unknown_cells(space, stored).items():
                remarks[f"In {{rows}}, {_literal(name)} is a category that the policy has not learned."] += (
                    count
                )
            for field in (each for each in space.fields if each.kind != "text" and not each.blanks):
                blanks = int(sheet.blank(sheet.require(field.name)).sum())
                remarks[
                    f"In {{rows}}, {_literal(field.name)} is blank, and is read as the log's median."
                ] += blanks
            remarks["In {rows}, a blank is read as the log's mean."] += int(
                np.isnan(stored).any(axis=1).sum()
            )
        else:
            remarks["In {rows}, the state is new, and gets the log's usual actions."] += int(
                (stored < 0).sum()
            )


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
