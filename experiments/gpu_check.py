"""Trains each family on a GPU, holds it against the CPU and a known answer, resumes it, and times it."""

import argparse
import multiprocessing
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

import offline_rl
from experiments.speed.bare import bare_update
from offline_rl.config.composing import compose
from offline_rl.randomness import seeded
from offline_rl.routes import runs_on

LEARNERS = ("cql", "iql", "td3_bc", "rebrac", "algaedice", "optidice", "bc")
ESTIMATORS = ("dualdice", "fqe", "mwl")
WITH_DYNAMICS = ("mopo", "model_based")
"""Their objectives come after a fit, so they get the suite of checks alone."""

STEPS, AGREEMENT = 400, 0.05
WIDTHS, WARM_UP, TIMED_SECONDS = (64, 256), 20, 0.5
RESULTS = Path(__file__).parent / "results" / "gpu.csv"


@cache
def _log() -> offline_rl.Dataset:
    return offline_rl.load_dataset("pendulum", episodes=50, store=False)


def _objective(name: str, device: str, width: int = 256, graph: bool = False) -> offline_rl.Objective:
    settings = {"algorithm": name, "model": "mlp", "model.hidden": [width, width], "device": device}
    spec = compose(settings | {"solver.cuda_graph": graph and device != "cpu"})
    target = None if spec.learns else offline_rl.load_policy("reference", _log())
    method: Any = spec.algorithm
    objective: offline_rl.Objective = method.objective(
        offline_rl.Problem.of(spec, _log().transitions, target)
    )
    if device != "cpu" and not graph:
        objective._replay = None
    return objective.to(device)


def _gap_to_cpu(name: str, device: str) -> float:
    """Of the reports on the same weights. A report that draws actions has its sampling noise in this."""
    ours, theirs = _objective(name, device), _objective(name, "cpu")
    theirs.load_state_dict(ours.state_dict())
    (key, found), wanted = next(iter(ours.measure().items())), theirs.measure()
    return abs(found - wanted[key]) / max(abs(wanted[key]), 1.0)


def _trained(name: str, device: str, graph: bool) -> dict[str, Any]:
    with seeded(0, torch.device(device)):
        objective = _objective(name, device, graph=graph)
        update = bare_update(objective)
        for _ in range(STEPS):
            update()
    return objective.state_dict()


def _fault(device: str, name: str) -> str | None:
    torch.set_num_threads(1)
    try:
        # Its short runs, which it repeats and resumes, are too short for a graph.
        settings = {"model": "mlp", "solver.steps": STEPS, "solver.cuda_graph": device != "cpu"}
        offline_rl.check_algorithm(name, settings | {"device": device})
        if name not in WITH_DYNAMICS:
            assert (gap := _gap_to_cpu(name, device)) <= AGREEMENT, f"its report is {gap:.1%} from the CPU's"
            captured, plain = (_trained(name, device, graph) for graph in (True, False))
            torch.testing.assert_close(captured, plain, rtol=0, atol=0)
    except Exception:  # The other families are still worth checking.
        return traceback.format_exc()
    return None


def _updates_per_second(objective: offline_rl.Objective) -> int:
    update, count = bare_update(objective), 0

    def burst() -> None:
        for _ in range(WARM_UP):
            update()
        float(next(objective.parameters()).detach().sum())  # Waits for the device.

    burst()
    began = time.perf_counter()
    while (seconds := time.perf_counter() - began) < TIMED_SECONDS:
        burst()
        count += WARM_UP
    return round(count / seconds)


def _timed(name: str, device: str, width: int) -> dict[str, object]:
    ways = {"cpu": ("cpu", False), "gpu": (device, False), "cuda_graph": (device, True)}
    rates = {
        title: _updates_per_second(_objective(name, where, width, graph))
        for title, (where, graph) in ways.items()
    }
    card = "none" if device == "cpu" else torch.cuda.get_device_name(device)
    return {"algorithm": name, "width": width, **rates, "card": card, "torch": torch.__version__}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=(*WITH_DYNAMICS, *LEARNERS, *ESTIMATORS))
    parser.add_argument("--device", default="cuda", help="cpu tries the script itself")
    parser.add_argument("--workers", type=int, default=1, help="for the checks; timings are taken alone")
    parser.add_argument("--output", type=Path, default=RESULTS, help="for the updates a second")
    arguments, passed = parser.parse_args(), []
    names, device = arguments.families, arguments.device
    if device != "cpu" and not runs_on(device):
        raise SystemExit("Torch finds no GPU that it can run on.")
    with ProcessPoolExecutor(arguments.workers, multiprocessing.get_context("spawn")) as pool:
        for name, fault in zip(names, pool.map(partial(_fault, device), names), strict=True):
            print(f"{name}: FAILS\n{fault}" if fault else f"{name}: passes", flush=True)
            passed += [name] * (not fault)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # As in training.
    rates = pd.DataFrame(
        _timed(name, device, width) for name in passed if name not in WITH_DYNAMICS for width in WIDTHS
    )
    rates.to_csv(arguments.output, index=False)
    print(rates.to_string(index=False))
    raise SystemExit(len(passed) < len(names))


if __name__ == "__main__":
    main()
