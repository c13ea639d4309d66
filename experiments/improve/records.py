"""A study's runs in a file, so that it can stop and go on."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from offline_rl.files import staged


def recorded(
    cases: Iterable[dict[str, Any]], measure: Callable[..., dict[str, Any]], file: Path
) -> pd.DataFrame:
    """A row for each case, which holds ``measure``'s arguments. One that ``file`` has is not run again."""
    rows: list[Any] = pd.read_csv(file).to_dict("records") if file.exists() else []
    for case in cases:
        if not any(case.items() <= row.items() for row in rows):
            rows.append(case | measure(**case))
            with staged(file) as draft:
                pd.DataFrame(rows).to_csv(draft, index=False, float_format="%.6g")
    return pd.DataFrame(rows)
