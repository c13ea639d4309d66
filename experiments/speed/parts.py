"""The benchmark's tables, row by row."""

from statistics import median
from typing import Any, NamedTuple

from experiments.speed.bench import ROUNDS, Bench, Question, Rows
from experiments.speed.updates import operations

DEEP = [256] * 3


class Race(NamedTuple):
    """The steps keep both sides busy for about as long, and ours pay for any recording."""

    work: str
    target: float
    log: str
    hidden: list[int]
    algorithm: str
    steps: int
    peer: tuple[str, str]
    peer_steps: int
    settings: dict[str, Any] | None = None


CQL, DISCRETE_CQL, FQE = (("peer_d3rlpy", measure) for measure in ("cql", "discrete_cql", "fqe"))
IQL, TD3_BC = (("peer_d3rlpy", measure) for measure in ("iql", "td3_bc"))
WEIGHTED, PUBLISHED = {"algorithm.temperature": 1 / 3}, {"algorithm.alpha": 2.5}
DUALDICE = ("peer_scope_rl", "dualdice")
FULL, PLAIN = {"algorithm.gradient": "all_samples"}, {"solver.plain": True}
FLOAT32 = {"solver.bfloat16": False}
RACES = (
    Race("Continuous CQL, 3×256, full gradient", 1.3, "wide", DEEP, "cql", 300, CQL, 220, FULL),
    Race("IQL, 2×256", 2, "wide", [256, 256], "iql", 1500, IQL, 600, WEIGHTED),
    Race("TD3+BC, 2×256", 2, "wide", [256, 256], "td3_bc", 2000, TD3_BC, 800, PUBLISHED),
    Race("Discrete CQL, 2×64", 4, "cartpole", [64, 64], "cql", 8000, DISCRETE_CQL, 1500),
    Race("Discrete FQE, 2×64", 4, "cartpole", [64, 64], "fqe", 10_000, FQE, 1800),
    Race("Discrete CQL, 2×256", 2.5, "cartpole", [256, 256], "cql", 3000, DISCRETE_CQL, 900),
    Race("Discrete FQE, 2×256", 2.5, "cartpole", [256, 256], "fqe", 3000, FQE, 1000),
    Race("Neural DualDICE, 1×100 (SCOPE-RL)", 2.5, "endless", [100], "dualdice", 6000, DUALDICE, 2000, PLAIN),
    Race("Shortcut: that CQL with the one-sample gradient", 1.3, "wide", DEEP, "cql", 300, CQL, 100, FLOAT32),
    Race("Shortcut: the same, in bfloat16 if it can", 2.5, "wide", DEEP, "cql", 300, CQL, 80),
)


HEADER = ["work", "ours", "peer", "times faster", "range", "target"]


def _ratio_cells(ratios: list[float], target: float) -> list[str]:
    return [f"{median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}", f"{target:g}"]


def _row(work: str, pairs: list[tuple[float, float]], unit: str, target: float) -> list[str]:
    ratios = [peer / own if unit == "s" else own / peer for own, peer in pairs]
    figures = (f"{median(side):.4g} {unit}" for side in zip(*pairs, strict=True))
    return [work, *figures, *_ratio_cells(ratios, target)]


def to_an_estimate(bench: Bench) -> Rows:
    yield HEADER
    truth = bench.ask("product", "write_logs")

    def estimate(worker: str, seed: int) -> float:
        return float(bench.ask(worker, "seconds_to_estimate", path="cartpole.npz", truth=truth, seed=seed))

    seconds = [(estimate("product", seed), estimate("peer_d3rlpy", seed)) for seed in range(ROUNDS)]
    yield _row("An estimate within 5% on CartPole", seconds, "s", 50)


def with_avx2_only(bench: Bench) -> Rows:
    bench.keep_to_avx2()
    return against_peers(bench)


def against_peers(bench: Bench) -> Rows:
    yield HEADER
    bench.ask("product", "write_logs")
    for race in RACES:
        shape: dict[str, Any] = {"path": f"{race.log}.npz", "hidden": race.hidden}
        own = {"algorithm": race.algorithm, "steps": race.steps, "settings": race.settings or {}}
        sides = ("product", "rate", shape | own), (*race.peer, shape | {"steps": race.peer_steps})
        rates = [tuple(bench.in_turns(*sides)) for _ in range(ROUNDS)]
        yield _row(race.work, rates, "/s", race.target)


def against_compiled_peers(bench: Bench) -> Rows:
    yield ["work", "ours", "JAX", "TorchRL", "over the faster", "range", "target"]
    bench.ask("product", "write_logs")
    for work, algorithm, hidden, settings, steps, target in (
        ("IQL, 2×256", "iql", [256, 256], WEIGHTED, 4000, 1.2),
        ("TD3+BC, 2×256", "td3_bc", [256, 256], PUBLISHED, 5000, 1.2),
        ("CQL, 3×256, full gradient", "cql", DEEP, FULL, 220, 1),
    ):
        race = {"path": "wide.npz", "hidden": hidden, "algorithm": algorithm, "steps": steps}
        sides: tuple[Question, ...] = (
            ("product", "rate", race | {"settings": settings}),
            ("peer_jax", "rate", race),
            ("peer_torchrl", "rate", race | {"steps": steps // 4}),
            ("updates", "best_product", {}),
        )
        rounds = [bench.in_turns(*sides) for _ in range(ROUNDS)]
        *rates, limit = map(median, zip(*rounds, strict=True))
        cells = (f"{rate:.3g} /s ({rate * operations(algorithm, hidden) / limit:.0%})" for rate in rates)
        yield [work, *cells, *_ratio_cells([own / max(peers) for own, *peers, _ in rounds], target)]


def ways_to_update(bench: Bench) -> Rows:
    yield ["work", "rate", "the other way", "ratio", "range", "target"]
    bench.ask("product", "write_logs")
    for work, measure, switch, target in (
        ("IQL, {}: replayed, against torch.compile", "iql", "compiled", 1),
        ("AWAC, {}: outside the package, against inside", "own_method", "inside", 0.85),
    ):
        for width, steps in ((64, 3000), (256, 600)):
            race = {"path": "wide.npz", "hidden": [width] * 2, "steps": steps}
            sides = [("updates", measure, race | {switch: way}) for way in (False, True)]
            rates = [tuple(bench.in_turns(*sides)) for _ in range(ROUNDS)]
            yield _row(work.format(f"2×{width}"), rates, "/s", target)


def on_its_own(bench: Bench) -> Rows:
    yield ["work", "measured", "target"]
    bench.ask("product", "write_logs")
    shares = [bench.ask("product", "overhead", path="cartpole.npz", steps=10_000) for _ in range(ROUNDS)]
    overhead = f"{median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})"
    yield ["Lightning, curves and MLflow over a bare loop (discrete CQL, 2×64)", overhead, "15%"]
    taxi = ["dataset=taxi", "dataset.episodes=200", "dataset.horizon=400"]
    bench.command_seconds(*taxi)
    for label, arguments, status, target in (
        ("--help", ["--help"], 0, "1 s"),
        ("A misspelt key", ["algorithm=dualdice", "algorithm.alpah=1"], 1, "1 s"),
        ("An invalid combination", ["algorithm=fqe", "divergence=kl"], 1, "1 s"),
        (
            "A whole exact run on Taxi, 80,000 transitions, with its interval",
            [*taxi, "force=true"],
            0,
            "10 s",
        ),
    ):
        seconds = median(bench.command_seconds(*arguments, status=status) for _ in range(ROUNDS))
        yield [label, f"{seconds:.2f} s", target]
    bench.ask("scale", "write_log", path="large.npz", rows=10**6)
    bench.ask("scale", "write_large_minari", path="large.npz")
    first, *later = (bench.ask("scale", "open_large_minari") for _ in range(1 + ROUNDS))
    reopening = f"{median(later):.2f} s (the first time, {first:.0f} s)"
    yield ["Reopening a Minari set of 1M transitions in 50,000 episodes", reopening, "2 s"]


def at_scale(bench: Bench) -> Rows:
    yield ["model", "transitions", "seconds", "peak GB", "a tenth of the data", "time grows", "memory grows"]
    no_interval = {"interval.enabled": False}
    neighbors = {"model": "neighbors", **no_interval}
    logs: tuple[tuple[str, int, dict[str, Any], dict[str, Any]], ...] = (
        ("table, 100,000 states, no interval", 10**7, {"states": 100_000}, no_interval),
        ("features, 17 + 6 dimensions", 10**6, {}, {}),
        ("mlp, 17 + 6 dimensions", 10**6, {}, {"model": "mlp"}),
        ("neighbors, 3 + 1 dimensions, no interval", 10**6, {"dimensions": (3, 1)}, neighbors),
        ("neighbors, 17 + 6 dimensions, no interval", 10**5, {}, neighbors),
    )
    for model, rows, shape, settings in logs:
        measured = []
        for size in (rows // 10, rows):
            bench.ask("scale", "write_log", path="log.npz", rows=size, **shape)
            measured.append(bench.ask("scale", "evaluation", path="log.npz", settings=settings))
        (small_time, small_peak), (seconds, peak) = measured
        small = f"{small_time:.1f} s, {small_peak:.2f} GB"
        growth = (f"{seconds / small_time:.1f}×", f"{peak / small_peak:.1f}×")
        yield [model, f"{rows:,}", f"{seconds:.1f}", f"{peak:.2f}", small, *growth]


PARTS = {
    "compiled": against_compiled_peers,
    "ways": ways_to_update,
    "avx512": against_peers,
    "avx2": with_avx2_only,
    "estimate": to_an_estimate,
    "alone": on_its_own,
    "scale": at_scale,
}
