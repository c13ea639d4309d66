"""Whether to adopt the policy that ``improve`` chose."""

from offline_rl.assessment.result import Result

ADOPT, KEEP = "adopt", "keep what you do"


def decision(result: Result) -> dict[str, str]:
    value, interval = result.policy_value, (result.gain or {}).get("interval")
    spent = {row["name"]: row["behavior_value"] for row in result.outcomes}
    over = [row["outcome"] for row in result.budgets if (spent.get(row["outcome"]) or 0) > row["limit"]]
    if result.candidates[-1]["chosen"]:
        code, reason = KEEP, "no candidate did better than the logging policy"
    elif not value:
        code, reason = KEEP, "the new policy has not been valued on episodes that it did not learn from"
    elif not interval or value["verdict"] in ("cannot_answer", "disagreement"):
        code, reason = KEEP, "this log cannot vouch for the new policy's value"
    elif interval[0] > 0:
        code, reason = ADOPT, "the whole interval of its gain lies above 0"
    elif over:
        code, reason = ADOPT, f"it may be no better, but the logging policy exceeds the budget for {over[0]}"
    else:
        code, reason = KEEP, "this log cannot show that the new policy is better"
    return {"code": code, "message": f"{'Adopt it' if code == ADOPT else code.capitalize()}: {reason}."}
