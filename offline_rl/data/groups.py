"""Subgroups of the episodes, by what a column holds at their starts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from offline_rl.data import dates, field_reader
from offline_rl.data.dataset import Dataset
from offline_rl.data.identifiers import refuse_identifiers
from offline_rl.data.observed import sheet_for
from offline_rl.data.sheet import Sheet
from offline_rl.errors import InputError

MOST_GROUPS, RANGES = 12, 4


def with_groups(dataset: Dataset, names: Sequence[str]) -> Dataset:
    data = dataset.transitions
    if not names:
        return dataset
    if data.starts_supplied:
        raise InputError(
            "report.by goes by each episode's start, so it needs whole episodes and no dataset.starts."
        )
    starts = data.observation_space.frame(data.starts) if dataset.first_rows is None else dataset.first_rows
    sheet = sheet_for(starts, dataset.name)
    columns = [sheet.require(name, "It was named by report.by.") for name in names]
    refuse_identifiers(sheet, columns, np.arange(len(sheet)), dataset.declared, "report.by")
    return replace(
        dataset, transitions=replace(data, groups={name: _groups(sheet, name) for name in columns})
    )


def _groups(sheet: Sheet, column: str) -> pd.Categorical:
    (field,) = field_reader.find_fields(sheet, [column], np.ones(len(sheet), dtype=bool), ())
    stored = field_reader.encode(sheet, field_reader.space_of([field]))
    values, labels = field.numbers(stored), field.original(stored)
    if field.kind == "text" or len(np.unique(values)) <= MOST_GROUPS:
        texts = labels.map(lambda cell: f"{cell:g}" if isinstance(cell, float) else str(cell))
        rare = (values >= MOST_GROUPS - 1) & (field.kind == "text" and values.max() >= MOST_GROUPS)
        texts = texts.mask(labels.isna(), "blank").mask(rare, "all others")
        return pd.Categorical(texts, texts.iloc[np.argsort(values, kind="stable")].unique())

    def text(value: float) -> str:
        return (
            str(np.datetime64(int(value * dates.DAY), "us"))[:10] if field.kind == "date" else f"{value:.6g}"
        )

    cuts = np.unique(np.nanquantile(values, np.arange(1, RANGES) / RANGES, method="lower"))
    codes = np.where(np.isnan(values), len(cuts) + 1, cuts.searchsorted(values))
    spans = {code: values[codes == code] for code in np.unique(codes).tolist()}
    names = {c: "blank" if c > len(cuts) else f"{text(v.min())} to {text(v.max())}" for c, v in spans.items()}
    return pd.Categorical(pd.Series(codes).map(names), list(dict.fromkeys(names.values())))
