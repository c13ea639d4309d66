"""A result in one plain sentence."""

from offline_rl.assessment.result import Result
from offline_rl.data.transitions import Transitions

VERDICTS = {
    "reliable": "this estimate is reliable",
    "uncertain": "this estimate is uncertain",
    "disagreement": "there is disagreement among the estimators, so it is not vouched for",
    "cannot_answer": "this log cannot answer the question, so it is not vouched for",
}


def sentence(result: Result, policy: str, data: Transitions, gamma: float) -> str:
    span = f"At a discount of {gamma:g}" if gamma < 1 else "Over a whole episode"
    if data.terminated.all():
        span = "For one decision"
    elif data.stages:
        span = f"Over {data.stages:,} decisions" + f" at a discount of {gamma:g}" * (gamma < 1)
    code = (result.policy_value or {}).get("verdict") or (result.verdict or {}).get("code")
    count = len(result.warnings)
    verdict = VERDICTS[code] if code else f"the estimate has {count or 'no'} warning{'s' * (count != 1)}"
    if result.gain is None:
        if result.policy and not result.policy_value:
            return f"{span}, {policy} has not been valued on episodes that it did not learn from."
        return f"{span}, {policy} is worth {result.estimate:.4g}, and {verdict}."
    gain, interval = result.gain["estimate"], result.gain["interval"]
    within = " (95% interval {:+.3g} to {:+.3g})".format(*interval) if interval else ""
    unclear = ", which may be no change" * bool(interval and interval[0] <= 0 <= interval[1])
    return (
        f"{span}, {policy} has a gain of {gain:+.3g} over the logging policy{within}{unclear}, and {verdict}."
    )
