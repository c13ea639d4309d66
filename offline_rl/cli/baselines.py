"""In a sweep over algorithms, one that lacks another's option runs once without it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from offline_rl.config.composing import compose
from offline_rl.config.keys import under
from offline_rl.config.routing import never_used
from offline_rl.errors import InputError


def by_unused_options(
    algorithms: Sequence[str], keys: Sequence[str], folders: Sequence[Path]
) -> Mapping[frozenset[str], list[str]]:
    """The algorithms, by the keys that they leave to others. A key that none takes stays, to be refused."""
    options = [key for key in keys if "." in key and not key.startswith(("hydra.", "dataset.", "tracking."))]
    if not options or {"algorithm._target_", "algorithm.objective"} & set(keys):
        return {frozenset(): list(algorithms)}
    unused = {name: _unused(name, keys, options, folders) for name in algorithms}
    by_all, groups = frozenset.intersection(*unused.values()), defaultdict(list)
    for name, own in unused.items():
        groups[own - by_all].append(name)
    return groups


def _unused(
    algorithm: str, keys: Sequence[str], options: Sequence[str], folders: Sequence[Path]
) -> frozenset[str]:
    try:
        method = compose({"algorithm": algorithm}, [str(each.absolute()) for each in folders]).algorithm
    except InputError:  # Its jobs will say why.
        return frozenset()
    own, idle = under("algorithm", options), never_used(method)
    lacking = {key for key in own if key.split(".")[1] not in type(method).model_fields}
    if (divergence := method.divergence_in_use) and "divergence" not in keys:
        arguments = {"name", "path", "signed", *divergence.arguments}
        lacking |= {key for key in under("divergence", options) if key.split(".")[1] not in arguments}
    return frozenset(lacking | {key for prefix in idle for key in under(prefix, options) if key not in own})
