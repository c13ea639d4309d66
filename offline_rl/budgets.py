"""Holds any learner to a budget on an outcome c: it learns on r − λc, and λ is searched for.

The policies on either side of the budget are then mixed, so that it is met exactly. On a table that gives the
optimum of the linear program with one more row, and with ``optidice`` it is COptiDICE (Lee et al., 2022).
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array, subsample
from offline_rl.data.observed import Observed
from offline_rl.data.transitions import Transitions
from offline_rl.estimators.auto import Auto
from offline_rl.fitting import fit
from offline_rl.models.finite import judge
from offline_rl.policies import blend
from offline_rl.policies.base import Policy
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.table import TablePolicy
from offline_rl.problem import NO_ESTIMATE, Fit, Priced, Problem, Spending
from offline_rl.thresholds import NEGLIGIBLE
from offline_rl.training.trainable_table import learned_table

GROWTH, MOST_GROWTHS, MIXINGS = 4.0, 8, 10
EXACT_HALVINGS, HALVINGS = 24, 4
SAMPLE, MOST_SHOWN = 2000, 9


def fit_within_budget(problem: Problem) -> Fit:
    if not problem.spec.budget or problem.spec.algorithm.chooses_among_others:
        return fit(problem)
    found = _within(problem, dict(problem.spec.budget), {})
    if not any(each.multiplier for each in found.spending):
        return found
    if isinstance(found.policy, TablePolicy) and problem.data.finite and not found.rule:
        plain = judge(problem, problem.table.at_pairs(found.policy.probabilities))
        return replace(
            plain, measures={}, settings=found.settings, warnings=found.warnings, spending=found.spending
        )
    # Its own numbers are of the priced reward.
    return replace(
        found, estimate=NO_ESTIMATE, read_outs={}, ratios=None, q=None, measures={}, undistilled=None
    )


def priced(data: Transitions, prices: Mapping[str, float]) -> Transitions:
    charge = sum(price * (data.outcomes or {})[name] for name, price in prices.items())
    recorded = None if data.recorded is None else data.recorded - charge
    return replace(data, rewards=data.rewards - charge, recorded=recorded)


def cost_of(problem: Problem, policy: Policy | None, outcome: str) -> float:
    """On a table, leaving the log costs the most that it could, as it pays the least."""
    data = problem.data.rewarded_by(outcome)
    if data.finite and isinstance(policy, TablePolicy):
        saving = problem.aside(replace(data, rewards=-data.rewards), None)
        return -judge(saving, saving.table.at_pairs(policy.probabilities)).estimate
    return fit(problem.aside(data, policy, Auto())).estimate


def _within(problem: Problem, limits: dict[str, float], prices: dict[str, float]) -> Fit:
    """Any second budget is met at each price of the first."""
    if not limits:
        return fit(problem.aside(priced(problem.data, prices), None))
    outcome, limit = next(iter(limits.items()))
    others, tried = {name: most for name, most in limits.items() if name != outcome}, list[Priced]()
    exact = problem.route.model == "table" and problem.route.solver == "exact"
    slack = (1e-9 if exact else NEGLIGIBLE / 4) * (abs(limit) + NEGLIGIBLE * _spread(problem, outcome))

    def at(price: float) -> Priced:
        own = _with_options_of(tried[0].fit, problem) if tried else problem
        found = _within(own, others, prices | {outcome: price})
        tried.append(Priced(price, cost_of(problem, found.policy, outcome), found))
        return tried[-1]

    def reported(point: Priced) -> Fit:
        own = Spending(outcome, limit, point.cost, point.multiplier, tried, point.cost <= limit + slack)
        return replace(point.fit, spending=[own, *point.fit.spending])

    if (dear := at(0.0)).cost <= limit + slack:
        return reported(dear)
    for growths in range(MOST_GROWTHS):
        if (cheap := at(_unit_price(problem, outcome) * GROWTH**growths)).cost <= limit + slack:
            break
        dear = cheap
    else:
        return reported(min(tried, key=lambda each: each.cost))
    for _ in range(EXACT_HALVINGS if exact else HALVINGS):
        if not exact and dear.cost - cheap.cost < 40 * slack:
            break
        middle = at(
            (dear.multiplier + cheap.multiplier) / 2 if dear.multiplier else cheap.multiplier / GROWTH
        )
        dear, cheap = (middle, cheap) if middle.cost > limit + slack else (dear, middle)
    return reported(_mixed(problem, outcome, (dear, cheap), limit, slack))


def _spread(problem: Problem, outcome: str) -> float:
    return problem.data.rewarded_by(outcome).reward_scale


def _unit_price(problem: Problem, outcome: str) -> float:
    """Most of a reward's spread is none of the action's doing."""
    return problem.data.reward_scale / _spread(problem, outcome) / 2


def _with_options_of(free: Fit, problem: Problem) -> Problem:
    """An option that defaults to a share of the reward's spread must not move with the price."""
    method = problem.spec.algorithm
    chosen = {name: free.settings.get(f"algorithm.{name}") for name in method.reward_options or ()}
    return replace(problem, spec=problem.spec.changed("algorithm", **{k: v for k, v in chosen.items() if v}))


def _mixed(problem: Problem, outcome: str, ends: tuple[Priced, Priced], limit: float, slack: float) -> Priced:
    """A rule, or a policy of the user's own class, cannot be mixed, and may leave some of the budget."""
    dear, cheap = ends
    if cheap.fit.rule or not (mixture := _mixtures(problem, dear.fit.policy, cheap.fit.policy)):
        return cheap
    bracket, best = [(0.0, dear.cost), (1.0, cheap.cost)], cheap
    for turn in range(MIXINGS):
        if abs(best.cost - limit) <= slack:
            break
        (low, over), (high, under) = bracket
        step = (over - limit) / (over - under)
        share = low + (high - low) * (np.clip(step, 0.25, 0.75) if turn else step)
        cost = cost_of(problem, policy := mixture(share), outcome)
        bracket[cost <= limit] = share, cost
        if best.cost < cost <= limit + slack:
            multiplier = dear.multiplier + share * (cheap.multiplier - dear.multiplier)
            best = Priced(float(multiplier), cost, replace(cheap.fit, policy=policy))
    return best


def _mixtures(problem: Problem, one: Policy | None, other: Policy | None) -> Callable[[float], Policy] | None:
    data = problem.data
    if isinstance(one, NetworkPolicy) and isinstance(other, NetworkPolicy):
        states = data.obs[subsample(len(data), SAMPLE, np.random.default_rng(0))]
        return blend.between(one, other, Observed.of(data.observation_space, states))
    if not (data.finite and isinstance(one, TablePolicy) and isinstance(other, TablePolicy)):
        return None
    table, process = problem.table, problem.table.pessimistic(problem.gamma)[0]
    choices = [table.at_pairs(each.probabilities) for each in (one, other)]
    first, second = (process.under(each, problem.gamma).occupancy for each in choices)

    def of_occupancies(share: float) -> Policy:
        occupancy: Array = ((1 - share) * first + share * second).clip(0)
        return learned_table(table, process.normalise(occupancy * (occupancy > 1e-13), otherwise=choices[1]))

    return of_occupancies


def frontier(problem: Problem, spending: Spending) -> Iterator[Priced]:
    """Policies that spend more and less, the cheapest first. A table can afford some beyond those tried."""
    points, outcome = list(spending.tried), spending.outcome
    others = {name: most for name, most in problem.spec.budget.items() if name != outcome}
    powers = range(-5, 4) if problem.route.model == "table" else [1] * (len(points) == 1)
    for price in (_unit_price(problem, outcome) * 2.0**power for power in powers):
        found = _within(_with_options_of(points[0].fit, problem), others, {outcome: price})
        points.append(Priced(price, cost_of(problem, found.policy, outcome), found))
    costs = np.array([each.cost for each in points])
    shown = np.unique(
        np.abs(costs - np.linspace(costs.min(), costs.max(), MOST_SHOWN)[:, None]).argmin(axis=1)
    )
    yield from sorted((points[number] for number in shown), key=lambda each: each.cost)
