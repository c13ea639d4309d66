"""What the runs add up to."""

import numpy as np
import pandas as pd

KINDS = ("size", "width", "actions", "span", "ends", "nonlinear", "shocks", "rewards", "distance", "better")
MEASURED = ("value", "gain")


def held(rows: pd.DataFrame, name: str) -> float:
    return float(rows[f"true_{name}"].between(rows[f"{name}_low"], rows[f"{name}_high"]).mean())


def coverage(rows: pd.DataFrame) -> pd.DataFrame:
    """Intervals are counted where there is an answer."""
    rows = rows.assign(
        size=pd.cut(rows.rows, [0, 2000, 10_000, np.inf], labels=["to 2,000 rows", "to 10,000", "more"]),
        width=pd.cut(rows["columns"], [0, 8, np.inf], labels=["to 8 columns", "more"]),
        actions=np.where(rows.continuous, "continuous", "discrete"),
    )
    covered = rows[rows.covered]
    groups = [("covered", covered), ("not covered", rows[~rows.covered])]
    groups += [
        (f"{kind}: {level}", own) for kind in KINDS for level, own in covered.groupby(kind, observed=True)
    ]
    table = []
    for name, own in groups:
        answered = own[own.verdict != "cannot_answer"]
        reliable = own[own.verdict == "reliable"]
        table.append(
            {"tasks": name, "count": len(own), "answered": len(answered) / max(len(own), 1)}
            | {f"{each} held": held(answered, each) for each in MEASURED}
            | {"reliable": len(reliable), "disagreement": int((own.verdict == "disagreement").sum())}
            | {"reliable and 15% off": int(((reliable.value / reliable.true_value - 1).abs() > 0.15).sum())}
        )
    return pd.DataFrame(table)


def sharpness(rows: pd.DataFrame, earlier: pd.DataFrame | None) -> pd.DataFrame:
    """A width is the median half-width over 1.96 × the root mean square error, so 1 is exact.

    The errors are set against the ``earlier`` release's on the logs that both have.
    """

    def error(own: pd.DataFrame, name: str) -> float:
        return float(np.sqrt(((own[name] - own[f"true_{name}"]) ** 2).mean()))

    table = []
    for task, own in rows.groupby("task"):
        first = own.iloc[0]
        actions = "continuous" if first.continuous else "discrete"
        row: dict[str, object] = {"task": f"{task}: {first.rows:,} rows, {actions}, {first.span}"}
        for name in MEASURED:
            half_width = float((own[f"{name}_high"] - own[f"{name}_low"]).median()) / 2
            row[f"{name} width"] = half_width / (1.96 * error(own, name))
            if earlier is not None and len(theirs := earlier[earlier.task == task]):
                ours = own[own.log.isin(theirs.log)]
                row[f"{name} error over b8193dc's"] = error(ours, name) / error(theirs, name)
        table.append(row)
    frame = pd.DataFrame(table)
    return pd.concat([frame, pd.DataFrame([{"task": "median", **frame.median(numeric_only=True)}])])
