"""A program written against the first release. ``answers.json`` is what that release made of it."""

import json
import sys
from pathlib import Path

import numpy as np

import offline_rl

EXACT = ("q_lp", "d_lp", "lagrangian", "dualdice", "bestdice", "gendice", "gradientdice", "fenchel", "mwl")
EXACT += ("mql", "fqe", "state_ratio", "importance_sampling", "doubly_robust", "cql_eval", "auto")
TRAINED = ("bestdice", "gendice", "fenchel", "mwl", "mql", "fqe", "cql_eval")
LEARNERS = ("cql", "algaedice", "optidice", "lagrangian_pg", "bc")
TABLE = {"solver": "gradient", "solver.steps": 130}
NETWORKS = {"model": "mlp", "solver.steps": 130, "model.hidden": [16, 16]}
PLAIN = {**NETWORKS, "solver.last_layer": False}

EVALUATIONS = [
    *(("frozen_lake", name, {}) for name in EXACT),
    ("frozen_lake", "bestdice", {"divergence": "power", "divergence.p": 1.5, "algorithm.alpha": 0.3}),
    ("frozen_lake", "lagrangian", {"regularizer": "primal"}),
    ("frozen_lake", "lagrangian", {"solver": "mirror_prox", "solver.steps": 200}),
    ("frozen_lake", "importance_sampling", {"algorithm.per_decision": False, "algorithm.weighted": None}),
    ("frozen_lake", "cql_eval", {"algorithm.alpha": "auto", "algorithm.confidence": 0.9}),
    ("frozen_lake", "cql_eval", {"algorithm.mu": "uniform", "algorithm.bound": "pointwise"}),
    ("frozen_lake", "fqe", {"algorithm.objective": "mwl"}),
    *(("frozen_lake", name, TABLE) for name in TRAINED),
    *(("frozen_lake", name, PLAIN) for name in TRAINED[:-1]),
    ("frozen_lake", "mql", {**PLAIN, "algorithm.discriminator": "network"}),
    ("frozen_lake", "cql_eval", NETWORKS),
]
LEARNINGS = [
    *(("frozen_lake", name, {}) for name in ("algaedice", "optidice", "control_lp", "bc")),
    ("frozen_lake", "control_lp", {"algorithm.criterion": "average"}),
    *(("frozen_lake", name, TABLE) for name in LEARNERS),
    *(("frozen_lake", name, NETWORKS) for name in LEARNERS),
    ("frozen_lake", "algaedice", {**NETWORKS, "algorithm.form": "saddle"}),
    ("pendulum", "cql", {**NETWORKS, "algorithm.threshold": 1.0, "algorithm.gradient": "all_samples"}),
]
CASES = {f"{task} {name} {settings}": (task, name, settings) for task, name, settings in EVALUATIONS}
CASES |= {f"learn {task} {name} {settings}": (task, name, settings) for task, name, settings in LEARNINGS}


def answer(case):
    task, name, settings = CASES[case]
    log = offline_rl.load_dataset(task, episodes=60, horizon=30, store=False)
    arguments = {"gamma": 0.9, "seed": 1, "settings": {**settings, "truth.episodes": 20}}
    if case.startswith("learn"):
        result = offline_rl.learn(log, name, **arguments)
    else:
        result = offline_rl.evaluate(log, offline_rl.load_policy("reference", log), name, **arguments)
    numbers = result.scalars()
    del numbers["cpu_seconds"]
    for array in ("ratios", "q"):
        if (values := getattr(result, array)) is not None:
            numbers[f"root mean square of {array}"] = float(np.sqrt(np.mean(values**2)))
    return {
        "numbers": numbers,
        "warnings": [warning.code for warning in result.warnings],
        "settings": result.settings,
        "estimators": [row["name"] for row in result.estimators],
        "verdict": result.verdict and result.verdict["code"],
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps({case: answer(case) for case in CASES}, indent=1) + "\n")
