"""A seed draws a whole task: its columns, actions, span, effects, noise, logging policy and target."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

Array = np.typing.NDArray[Any]
Function = Callable[[Array], Array]
Rule = Callable[[Array, np.random.Generator], Array]
"""From states to probabilities, or to sampled actions."""

SIMULATED_ROWS = 30
"""For each logged one, so that a true value's error is a small part of an estimate's."""
SHAPES: tuple[Callable[[Array, Array], Array], ...] = (
    lambda u, v: 0.7 * (u**2 - 1).clip(max=8),
    lambda u, v: 1.4 * np.sin(2 * u),
    lambda u, v: (u * v).clip(-6, 6),
    lambda u, v: 2.0 * (u > 0.3),
    lambda u, v: 1.6 * np.abs(u),
    lambda u, v: 2.3 * ((u > 0) & (v < 0.5)),
    lambda u, v: 1.5 * np.tanh(2 * u),
)


class Task:
    """Only the first ``useful`` columns matter. A log shows all of them shuffled, in units of their own."""

    def __init__(self, seed: int, rows: int | None = None) -> None:
        self.seed, self._rng = seed, np.random.default_rng([seed, 1])
        rng = self._rng
        self.columns = round(math.exp(rng.uniform(math.log(2), math.log(30))))
        self.useful = min(self.columns, int(rng.integers(2, 9)))
        drawn = round(math.exp(rng.uniform(math.log(500), math.log(50_000))))
        self.rows = rows or drawn
        self.continuous = bool(rng.random() < 0.4)
        self.actions = int(rng.choice([1, 1, 2, 3] if self.continuous else [2, 2, 3, 4, 6]))
        self.span = str(rng.choice(["one step", "horizon", "no horizon"], p=[0.26, 0.37, 0.37]))
        self.length, self.gamma = 1, 1.0
        if self.span == "horizon":
            self.length, self.gamma = int(rng.choice([2, 3, 5, 8, 12, 20])), float(rng.choice([1, 1, 0.95]))
        elif self.span == "no horizon":
            self.length, self.gamma = int(rng.choice([10, 20, 40])), float(rng.choice([0.8, 0.9, 0.95]))
        self.horizon = self.length if self.span == "horizon" else None
        self.ends = bool(rng.random() < 0.4) and self.length > 1
        self.nonlinear = bool(rng.random() < 0.75)
        self.shocks = str(rng.choice(["normal", "heavy tails", "jumps"], p=[0.5, 0.25, 0.25]))
        self.rewards = str(rng.choice(["normal", "heavy tails", "binary", "skewed"]))
        self.distance = str(rng.choice(["near", "far"]))
        self.better = bool(rng.random() < 0.65)
        self.covered = bool(rng.random() < 0.92)
        self.propensities = bool(rng.random() < 0.35)
        self._draw_units()
        self._draw_steps()
        self._draw_rewards()
        self._logging, self._target = self._dose_rules() if self.continuous else self._choice_rules()

    @property
    def kind(self) -> dict[str, Any]:
        names = ("rows", "columns", "continuous", "span", "ends", "nonlinear", "shocks", "rewards")
        return {name: getattr(self, name) for name in (*names, "distance", "better", "covered")}

    def log(self, number: int = 0) -> pd.DataFrame:
        """One of the task's logs, as ``load_dataset`` takes it."""
        rng = np.random.default_rng([self.seed, 2, number])
        episodes = np.arange(self._episodes)
        states, steps = rng.normal(size=(len(episodes), self.columns)), []
        for step in range(self.length):
            own = states[:, : self.useful]
            chances = self._logging(own, rng)
            actions = self._taken(chances, rng)
            following, ended = self._stepped(own, actions, rng)
            idle = states[:, self.useful :]
            drift = np.sqrt(1 - self._memory**2) * rng.normal(size=idle.shape)
            following = np.hstack([following, self._memory * idle + drift])
            row = self._columns(episodes, step, states, following, actions, chances)
            row["reward"] = self._paid(self._mean_reward(own, actions), rng)
            row["terminated"] = ended | (self.span == "one step")
            row["truncated"] = ~row["terminated"] & (step + 1 == self.length)
            steps.append(pd.DataFrame(row))
            episodes, states = episodes[~ended], following[~ended]
        return pd.concat(steps).sort_values(["episode", "step"], ignore_index=True)

    def _columns(
        self, episodes: Array, step: int, states: Array, following: Array, actions: Array, chances: Array
    ) -> dict[str, Any]:
        row: dict[str, Any] = {"episode": episodes, "step": step}
        row |= {f"obs_{n}": column for n, column in enumerate(self._shown(states).T)}
        row |= {f"next_obs_{n}": column for n, column in enumerate(self._shown(following).T)}
        if self.continuous:
            row |= {f"action_{n}": column for n, column in enumerate(actions.T)}
        else:
            row["action"] = actions
            if self.propensities:
                row["propensity"] = chances[np.arange(len(actions)), actions]
        return row

    def target(self, number: int = 0) -> Function:
        """The policy to value, on a log's columns."""
        rng = np.random.default_rng([self.seed, 3, number])
        return lambda obs: self._target(self._hidden(np.asarray(obs, float)), rng)

    @cached_property
    def truth(self) -> dict[str, float]:
        target, logged = self._returns(self._target), self._returns(self._logging)
        return {"true_value": float(target.mean()), "true_gain": float((target - logged).mean())}

    def true_gain(self, policy: Callable[..., Array], rows: int) -> tuple[float, float]:
        """Of any policy on a log's columns, and the logging policy's value, from so many simulated rows."""
        rng, stages = np.random.default_rng([self.seed, 8]), iter(range(10**6))
        idle = np.zeros((0, 0))

        def rule(states: Array, choices: np.random.Generator) -> Array:
            nonlocal idle
            fresh = rng.normal(size=(len(states), self.columns - self.useful))
            stage = next(stages)
            idle = self._memory * idle + np.sqrt(1 - self._memory**2) * fresh if stage else fresh
            return policy(self._shown(np.hstack([states, idle])), choices, *[stage] * bool(self.horizon))

        own, logged = self._returns(rule, rows), self._returns(self._logging, rows)
        return float((own - logged).mean()), float(logged.mean())

    def _returns(self, rule: Rule, rows: int | None = None) -> Array:
        """Both policies meet the same starts and shocks. An ending weights a path, and does not stop it."""
        rng, choices = (np.random.default_rng([self.seed, purpose]) for purpose in (4, 5))
        steps = self.length if self.span != "no horizon" else math.ceil(-7 / math.log(self.gamma))
        count = int((rows or SIMULATED_ROWS * self.rows) / min(steps, 1 / max(1 - self.gamma, 1e-9)))
        states, total, weight = rng.normal(size=(count, self.useful)), np.zeros(count), np.ones(count)
        for _ in range(steps):
            actions = self._taken(rule(states, choices), rng)
            total += weight * self._mean_reward(states, actions)
            weight = weight * self.gamma * (1 - self._hazard(states, actions))
            states = self._stepped(states, actions, rng)[0]
        return total

    @cached_property
    def _episodes(self) -> int:
        rng = np.random.default_rng([self.seed, 6])
        states = rng.normal(size=(2000, self.useful))
        hazard = self._hazard(states, self._taken(self._logging(states, rng), rng)).mean()
        return max(round(self.rows / np.sum((1 - hazard) ** np.arange(self.length))), 12)

    def _direction(self) -> Array:
        """One column, or a mix of several."""
        weights = self._rng.normal(size=self.useful)
        if self._rng.random() < 0.5:
            weights[np.arange(self.useful) != self._rng.integers(self.useful)] = 0
        return np.asarray(weights / np.linalg.norm(weights))

    def _function(self, bends: int) -> Function:
        """Of about unit spread."""
        rng = self._rng
        slope = rng.normal(size=self.useful) / math.sqrt(self.useful)
        terms = [
            (SHAPES[rng.integers(len(SHAPES))], self._direction(), self._direction(), rng.normal(0, 0.7))
            for _ in range(bends if self.nonlinear else 0)
        ]

        def raw(states: Array) -> Array:
            bent = sum(size * shape(states @ u, states @ v) for shape, u, v, size in terms)
            return np.asarray(states @ slope + bent)

        usual = raw(rng.normal(size=(2000, self.useful)))
        center, spread = usual.mean(), usual.std()
        return lambda states: (raw(states) - center) / spread

    def _functions(self, count: int, bends: int) -> Function:
        functions = [self._function(bends) for _ in range(count)]
        return lambda states: np.column_stack([each(states) for each in functions])

    def _draw_units(self) -> None:
        rng = self._rng
        self._order = rng.permutation(self.columns)
        self._unit, self._origin = np.exp(rng.normal(0, 1.5, self.columns)), rng.normal(0, 3, self.columns)
        self._skewed = rng.random(self.columns) < 0.15
        self._memory = rng.choice([0, 0.7, 1], self.columns - self.useful)

    def _shown(self, states: Array) -> Array:
        bent = np.where(self._skewed, np.exp(np.arcsinh(states / 2)), states)
        return np.asarray((self._unit * (bent + self._origin))[:, self._order])

    def _hidden(self, obs: Array) -> Array:
        bent = obs[:, np.argsort(self._order)] / self._unit - self._origin
        states = np.where(self._skewed, 2 * np.sinh(np.log(bent.clip(1e-6))), bent)
        return states[:, : self.useful]

    def _draw_steps(self) -> None:
        rng, size = self._rng, self.useful
        self._persistence, self._noise = rng.uniform(0.3, 0.85), rng.uniform(0.3, 0.8)
        self._coupling = rng.normal(size=(size, size)) * 0.5 / math.sqrt(size)
        self._pushes = rng.normal(size=(self.actions, size)) * rng.uniform(0.15, 0.5) / math.sqrt(size) * 1.4
        self._responsiveness, self._risk = self._function(0), self._function(1)
        self._usual_risk, self._action_risk = rng.uniform(-3.5, -2), rng.normal(0, 0.4, self.actions)

    def _coded(self, actions: Array) -> Array:
        return actions if self.continuous else np.eye(self.actions)[actions] - 1 / self.actions

    def _hazard(self, states: Array, actions: Array) -> Array:
        if not self.ends:
            return np.zeros(len(states))
        risk = self._usual_risk + 0.6 * self._risk(states) + self._coded(actions) @ self._action_risk
        return np.asarray(special.expit(risk))

    def _stepped(self, states: Array, actions: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        coupled, push = states @ self._coupling, self._coded(actions) @ self._pushes
        if self.nonlinear:
            coupled = np.tanh(2 * coupled) / 2
            push = push * (1 + 0.5 * np.tanh(self._responsiveness(states)))[:, None]
        else:
            coupled = coupled * (1 - self._persistence) / 2
        shocks = rng.normal(size=states.shape)
        if self.shocks == "heavy tails":
            shocks = shocks / np.sqrt(rng.chisquare(4, (len(states), 1)) / 2)
        elif self.shocks == "jumps":
            shocks = 0.7 * shocks * np.where(rng.random(states.shape) < 0.04, 5, 1)
        ended = rng.random(len(states)) < self._hazard(states, actions)
        return self._persistence * states + coupled + push + self._noise * shocks, ended

    def _draw_rewards(self) -> None:
        rng = self._rng
        self._level, self._effects = self._function(3), self._functions(self.actions, 1)
        self._usual_effects, self._stakes = rng.normal(0, 0.7, self.actions), rng.uniform(0.15, 0.7)
        self._offset, self._reward_noise = rng.uniform(0, 4), rng.uniform(0.3, 1.5)
        self._base_rate, self._bend = rng.uniform(-2.5, 0.5), rng.uniform(0.2, 0.7)

    def _worth(self, states: Array) -> Array:
        """What each discrete action adds to the reward at once, or the best dose."""
        return np.asarray(self._usual_effects + self._effects(states))

    def _mean_reward(self, states: Array, actions: Array, shift: Array | float = 0.0) -> Array:
        worth = self._worth(states)
        if self.continuous:
            miss = actions - np.tanh(worth / 2)
            loss = 2 * (np.sqrt(1 + 2 * miss**2) - 1) if self.nonlinear else miss**2
            added = (self._bend * np.sin(1.5 * actions) * self.nonlinear - loss).sum(axis=1) / self.actions
        else:
            added = worth[np.arange(len(states)), actions]
        signal = self._level(states) + self._stakes * added + shift
        if self.rewards == "binary":
            return np.asarray(special.expit(self._base_rate + signal))
        return np.asarray(np.logaddexp(0, signal + 1) if self.rewards == "skewed" else self._offset + signal)

    def _paid(self, mean: Array, rng: np.random.Generator) -> Array:
        if self.rewards == "binary":
            return 1.0 * (rng.random(len(mean)) < mean)
        if self.rewards == "skewed":
            spread = 0.7 * self._reward_noise
            return np.asarray(mean * rng.lognormal(-(spread**2) / 2, spread, len(mean)))
        noise = rng.standard_t(3, len(mean)) if self.rewards == "heavy tails" else rng.normal(size=len(mean))
        return np.asarray(mean + self._reward_noise * noise)

    def _taken(self, answer: Array, rng: np.random.Generator) -> Array:
        if self.continuous:
            return answer
        passed = answer.cumsum(axis=1) < rng.random((len(answer), 1))
        return np.asarray(passed.sum(axis=1).clip(max=self.actions - 1))

    def _choice_rules(self) -> tuple[Rule, Rule]:
        rng, count, sign = self._rng, self.actions, 1 if self.better else -1
        habit, whim = self._functions(count, 1), self._functions(count, 1)
        firmness, floor = rng.uniform(0, 1), rng.uniform(0.1, 0.4)
        sharpness, withheld = rng.choice([3.0, 1e6]), self._function(0)
        share = rng.uniform(0.2, 0.5) if self.distance == "near" else 1.0

        def logging(states: Array, _: np.random.Generator) -> Array:
            liking = firmness * (habit(states) + 0.5 * self._worth(states))
            chances = (1 - floor) * special.softmax(liking, axis=1) + floor / count
            if not self.covered:
                chances[withheld(states) > 0, 0] = 0
            return np.asarray(chances / chances.sum(axis=1, keepdims=True))

        def target(states: Array, rng: np.random.Generator) -> Array:
            own = special.softmax(sharpness * (sign * self._worth(states) + 0.5 * whim(states)), axis=1)
            if not self.covered:
                return np.asarray(0.5 * own + 0.5 * (np.arange(count) == 0))
            return np.asarray(share * own + (1 - share) * logging(states, rng))

        return logging, target

    def _dose_rules(self) -> tuple[Rule, Rule]:
        rng, sign = self._rng, 1 if self.better else -1
        habit, firmness, spread = (
            self._functions(self.actions, 1),
            rng.uniform(0, 0.6),
            rng.uniform(0.35, 0.8),
        )
        noise, jitter = rng.choice(["normal", "clipped", "uniform"]), rng.choice([0, 0, 0.5])
        reach = (0.5 if self.distance == "near" else 1.3) * spread / math.sqrt(self.actions)

        def usual(states: Array) -> Array:
            return np.asarray(firmness * 1.5 * np.tanh(habit(states) / 1.5))

        def logging(states: Array, rng: np.random.Generator) -> Array:
            shape = (len(states), self.actions)
            luck = rng.uniform(-1, 1, shape) * 3**0.5 if noise == "uniform" else rng.normal(size=shape)
            doses = usual(states) + spread * luck
            return np.asarray(doses.clip(-1.5, 1.5) if noise == "clipped" else doses)

        def target(states: Array, rng: np.random.Generator) -> Array:
            center = usual(states)
            doses = center + sign * reach * np.tanh(3 * (np.tanh(self._worth(states) / 2) - center))
            doses = doses + jitter * spread * rng.uniform(-0.7, 0.7, doses.shape)
            if not self.covered:
                return np.asarray(center + 4 * spread)
            return np.asarray(doses.clip(-1.5, 1.5) if noise == "clipped" else doses)

        return logging, target
