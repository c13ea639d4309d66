"""What a reader must know about the runs behind a report's numbers."""

import re

from offline_rl.tracking.report.runs import CODE, CONTENTS, Runs

MOST_LISTED = 10
FROM_THE_ENVIRONMENT = re.compile(
    r"true_value|(relative_)?error|value_gap|regret_at_1|rank_correlation"
    r"|(best_)?(return(_greedy)?|normalized_score)"
)


def remarks(runs: Runs) -> list[str]:
    about = runs.about.reindex(columns=["status", "name", "error", "sweep", "sweep_jobs", "code_version"])
    unfinished = about[about["status"] != "FINISHED"].fillna("")
    lines = [
        f"{len(about) - len(unfinished)} finished runs, and {len(unfinished)} failed or unfinished. "
        "± is the standard deviation over runs."
    ]
    lines += [
        f"{run['status']}: {run['name']}. {run['error']}".strip()
        for _, run in unfinished.head(MOST_LISTED).iterrows()
    ]
    # The grids of one command share its start time.
    commands = about["sweep"].dropna().astype(str).str.rpartition("/")
    if len(commands):
        latest = about.loc[commands.index[commands[0] == commands[0].max()]]
        expected = sum(int(jobs.iloc[0]) for _, jobs in latest.groupby("sweep")["sweep_jobs"])
        if expected > len(latest):
            lines.append(
                f"{expected - len(latest)} of the last sweep's {expected} jobs are missing: "
                "skipped as invalid, repeating another job, or never started."
            )
    lines += [
        f"Some runs name the same {key.partition('.')[0]}, with other content. {key} keeps them apart."
        for key in CONTENTS
        if key in runs.params and key != CODE
    ]
    if CODE in runs.params:
        lines.append(
            f"Your own code changed between runs. {CODE} keeps its versions apart: run the sweep again for "
            "all the seeds of the present one."
        )
    searched = runs.about.reindex(columns=["optimized_metric"])["optimized_metric"].dropna().unique()
    lines += [
        f"This is online tuning: a search chose these settings by {metric}, which needs the environment. "
        "Its best run is not an offline result."
        for metric in searched
        if FROM_THE_ENVIRONMENT.fullmatch(metric)
    ]
    learners = runs.finished.where({"policy": ""})
    if learners.metric("policy_value").isna().any():
        lines.append(
            "Some learned policies have no policy_value. Their estimate comes from the log that they learned "
            "from, and can rank them wrongly."
        )
    lines += _shared_solves(runs.finished)
    if (versions := about["code_version"].nunique()) > 1:
        lines.append(f"The runs come from {versions} versions of the code.")
    return lines


def _shared_solves(runs: Runs) -> list[str]:
    """A run's ``method`` is "name (model: solve)" where other objectives can have the same solve."""
    methods = runs.about.reindex(columns=["method"])["method"].dropna().astype(str)
    named = methods.str.extract(r"^(?P<name>.+) \((?P<solve>\w+: .+)\)$").dropna().drop_duplicates()
    return [
        f"{', '.join(sorted(names))} share one solve ({solve}), so their rows are no independent evidence."
        for solve, names in named.groupby("solve")["name"]
        if len(names) > 1
    ]
