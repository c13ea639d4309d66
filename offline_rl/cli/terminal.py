"""What a run prints."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from offline_rl.cli.printing import say, show_table
from offline_rl.recorded_run import Outcome
from offline_rl.tracking.report import summary

GAPS_PRINTED = 3


class _Lines(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.print(record.getMessage(), markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    with Progress(
        console=Console(), transient=True, refresh_per_second=4, disable=not Console().is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)
        product, lines = logging.getLogger("offline_rl"), _Lines(bar.console)
        level = product.level
        product.setLevel(logging.INFO)
        product.addHandler(lines)
        try:
            yield lambda step, total: bar.update(task, completed=step, total=total)
        finally:
            product.removeHandler(lines)
            product.setLevel(level)


def show_outcome(outcome: Outcome, already_said: tuple[str, ...], folder: Path) -> None:
    result = outcome.result
    say()
    if outcome.reused:
        say("Reused the finished run with this config, data and code. force=true runs it again.")
    say(outcome.name, "bold")
    if result.summary:
        say(result.summary)
    show_table(summary.headline_rows(result), headed=False)
    if result.estimators:
        show_table(summary.estimator_rows(result))
    if result.ranking:
        show_table(summary.ranking_rows(result))
    if result.candidates:
        show_table(summary.candidate_rows(result))
    for line in summary.budget_lines(result):
        say(line)
    if result.outcomes:
        show_table(summary.outcome_rows(result))
    if result.subgroups:
        show_table(summary.subgroup_rows(result))
    if result.rule:
        say(
            "\n  ".join(["The policy is this rule:", *result.rule["lines"]])
            + f"\n{summary.rule_cost(result.rule)}"
        )
    if result.sensitivity:
        say(result.sensitivity["message"])
    if result.verdict:
        say(f"Verdict: {result.verdict['code'].replace('_', ' ')}. {result.verdict['message']}", "bold")
    if checks := (result.policy_value or {}).get("checks"):
        say(f"Checks passed: {'; '.join(checks)}.")
    for warning in result.all_warnings:
        say(f"Warning ({warning.code}): {warning.message}", "yellow")
    for gap in result.gaps[:GAPS_PRINTED]:
        if "share" in gap and any(warning.code == "unsupported" for warning in result.warnings):
            say(f"Not covered: {gap['where']} ({gap['share']:.1%} of the occupancy)")
    for note in result.notes:
        if note not in already_said:
            say(note)
    say(f"Files: {folder}{' (open report.html)' if result.changes else ''}")
    say(tracking_line(outcome))


def tracking_line(outcome: Outcome) -> str:
    if outcome.tracking_failure is None:
        return f"MLflow: {outcome.link}"
    return (
        f"MLflow did not take the records ({outcome.tracking_failure}). They are kept, and the next "
        "run or `offline-rl-report --sync` from this folder sends them."
    )


def sweep_line(outcome: Outcome) -> str:
    result = outcome.result
    parts = [
        f"estimate {summary.number(result.estimate)}" + (f" by {result.method}" if result.policy else "")
    ]
    if result.policy_value:
        parts.insert(0, f"policy's value {summary.number(result.policy_value['estimate'])}")
    if result.decision:
        parts.append(result.decision["code"])
    if result.true_value is not None:
        parts.append(f"true {summary.number(result.true_value)}")
    parts += [f"warning: {warning.code}" for warning in result.warnings]
    if outcome.tracking_failure:
        parts.append("not yet in MLflow")
    return ", ".join(parts)
