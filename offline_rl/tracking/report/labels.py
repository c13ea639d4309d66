"""Which params set a task's scale, and how a group of runs is named."""

from collections.abc import Iterable, Mapping

SAME_SCALE = tuple(f"dataset.{key}" for key in ("seed", "episodes", "steps", "behavior", "holdout", "store"))
NAMES = ("dataset", "dataset.id", "dataset.path", "dataset.env", "algorithm", "model", "solver", "policy")
UNITLESS = ("normalized_score", "best_normalized_score", "relative_error", "rank_correlation")


def describes_task(key: str) -> bool:
    return key.partition(".")[0] in ("dataset", "gamma", "horizon", "policy")


def sets_scale(key: str) -> bool:
    """Whether runs that differ in it may have returns of another size."""
    return key.partition(".")[0] in ("dataset", "gamma", "horizon") and key not in SAME_SCALE


def label_of(values: Mapping[str, str]) -> str:
    """A name stands alone, and any other value follows its key."""

    def one(key: str, value: str) -> str:
        group, _, rest = key.partition(".")
        short = group if rest in ("", "content") else rest
        return value if key in NAMES else f"{short}={value}"

    return joined(one(key, value) for key, value in values.items() if value)


def joined(texts: Iterable[str]) -> str:
    return ", ".join(filter(None, texts))
