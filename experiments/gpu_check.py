"""Trains each family on a GPU, holds it against the CPU and a known answer, resumes it, and times it."""

import argparse
import time
from typing import Any

import torch

import offline_rl
from experiments.speed.bare import bare_update
from offline_rl.config.composing import compose
from offline_rl.routes import runs_on

FAMILIES = ("cql", "iql", "td3_bc", "rebrac", "algaedice", "optidice", "bc", "dualdice", "fqe", "mwl")
CAPTURED = ("cql", "iql", "model_based")
STEPS, AGREEMENT = 400, 0.05


def _objective(name: str, device: str) -> offline_rl.Objective:
    log = offline_rl.load_dataset("pendulum", episodes=50, store=False)
    spec = compose({"algorithm": name, "model": "mlp", "model.hidden": [256, 256], "device": device})
    target = None if spec.learns else offline_rl.load_policy("reference", log)
    method: Any = spec.algorithm
    objective: offline_rl.Objective = method.objective(offline_rl.Problem.of(spec, log.transitions, target))
    return objective.to(device)


def _gap_to_cpu(name: str, device: str) -> float:
    """Of the reports on the same weights. A report that draws actions has its sampling noise in this."""
    ours, theirs = _objective(name, device), _objective(name, "cpu")
    theirs.load_state_dict(ours.state_dict())
    (key, found), wanted = next(iter(ours.measure().items())), theirs.measure()
    return abs(found - wanted[key]) / max(abs(wanted[key]), 1.0)


def _updates_per_second(name: str, device: str, compiled: bool) -> float:
    objective = _objective(name, device)
    if compiled:
        objective.losses = torch.compile(objective.losses)  # type: ignore[method-assign]
    update = bare_update(objective)

    def seconds(count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            update()
        float(next(objective.parameters()).detach().sum())  # Waits for the device.
        return time.perf_counter() - began

    seconds(20)
    return STEPS / seconds(STEPS)


def _line(name: str, device: str) -> str:
    offline_rl.check_algorithm(name, {"model": "mlp", "solver.steps": STEPS, "device": device})
    if (gap := _gap_to_cpu(name, device)) > AGREEMENT:
        raise AssertionError(f"its report is {gap:.1%} from the CPU's")
    line = f"passes, {gap:.1e} from the CPU; {_updates_per_second(name, device, False):.0f} updates/s"
    try:
        return f"{line}, and {_updates_per_second(name, device, True):.0f} with torch.compile"
    except Exception as error:  # The product does not rely on it.
        return f"{line}; torch.compile fails with {type(error).__name__}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--device", default="cuda", help="cpu tries the script itself")
    arguments, failed = parser.parse_args(), False
    if arguments.device != "cpu" and not runs_on(arguments.device):
        raise SystemExit("Torch finds no GPU that it can run on.")
    for name in arguments.families:
        try:
            print(f"{name}: {_line(name, arguments.device)}", flush=True)
        except AssertionError as error:
            failed = True
            print(f"{name}: FAILS: {error}", flush=True)
    for name in CAPTURED if arguments.device != "cpu" else ():
        settings = {
            "model": "mlp",
            "solver.steps": STEPS,
            "device": arguments.device,
            "solver.cuda_graph": True,
        }
        try:
            offline_rl.check_algorithm(name, settings)
            print(f"{name}: passes as a CUDA graph", flush=True)
        except AssertionError as error:
            failed = True
            print(f"{name}: FAILS as a CUDA graph: {error}", flush=True)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
