"""The same tasks as people really log them: with delays, traits, drop-out, clusters and drift."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import special

from experiments.stochastic.tasks import SIMULATED_ROWS, Array, Rule, Task

KINDS = ("delay", "trait", "dropout", "clusters", "drift")
OVER_STEPS = {"delay", "trait"}
DAYS = 365


class Complicated(Task):
    """Every log has the unused columns ``site``, ``date`` and ``spend``, the last of which is an outcome.

    | Kind | What happens |
    |---|---|
    | delay | an action moves the reward of one of the next three steps, or of all later ones less and less |
    | trait | an episode's unlogged trait moves its rewards, its states and what its actions do |
    | dropout | by state and action, episodes are lost; one-step logs, and some others, get blank rewards |
    | clusters | sites differ in their rewards and in what actions do, and may share their random draws |
    | drift | over the year, rewards drift and one action is rolled out. Some logs show only the rows' order |
    """

    def __init__(self, seed: int, kinds: Collection[str] = (), rows: int | None = None) -> None:
        super().__init__(seed, rows)
        self.kinds, rng = kinds, np.random.default_rng([seed, 7])
        self._rng, sizes = rng, rng.uniform(0.3, 1, len(KINDS))
        self._size = {kind: size * (kind in kinds) for kind, size in zip(KINDS, sizes, strict=True)}
        lag = min(int(rng.choice([1, 1, 1, 2, 3])), self.length - 1)
        self._echo = 0.5 ** np.arange(6) if rng.random() < 0.25 else 1.0 * (np.arange(1, 7) == lag)
        self._delayed, self._by_trait, self._by_site, self._leaving = rng.normal(size=(4, self.actions))
        self._trait_push = rng.normal(size=self.useful) * 0.3
        self._unease, self._usual_loss = self._function(1), rng.uniform(-3, -1) - math.log(self.length) / 3
        self._blanks = self.length == 1 or rng.random() < 0.3
        self._sites, self._shared_draws = round(math.exp(rng.uniform(2.7, 5))), rng.random() < 0.5
        self._season, self._dated = rng.choice([0.25, 0.5, 1.0]), rng.random() < 0.7

    def log(self, number: int = 0) -> pd.DataFrame:
        rng, count = np.random.default_rng([self.seed, 2, number]), self._episodes
        site, time = rng.integers(self._sites, size=count), np.sort(rng.random(count))
        lasting = np.column_stack([rng.normal(size=count), rng.normal(size=(self._sites, 2))[site], time])
        episodes, states = np.arange(count), rng.normal(size=(count, self.columns))
        earlier, steps = np.zeros((count, len(self._echo))), []
        for step in range(self.length):
            own, idle = states[:, : self.useful], states[:, self.useful :]
            answer = self._rolled_out(own, lasting[episodes], rng)
            actions = self._taken(answer, rng)
            if self._size["clusters"] and self._shared_draws and not self.continuous:
                draws = rng.random((self._sites, 1))[site[episodes]]
                actions = (answer.cumsum(axis=1) < draws).sum(axis=1).clip(max=self.actions - 1)
            mean, following, ended, earlier = self._outcome(own, actions, lasting[episodes], earlier, rng)
            drift = np.sqrt(1 - self._memory**2) * rng.normal(size=idle.shape)
            following = np.hstack([following, self._memory * idle + drift])
            rewards, lost = self._paid(mean, rng), self._missing(own, actions, rng)
            if self._blanks:
                rewards, lost = np.where(lost, np.nan, rewards), np.zeros_like(lost)
            lost &= ~ended
            shown = np.where(lost[:, None], np.nan, following)
            row = self._columns(episodes, step, states, shown, actions, answer)
            row |= {"reward": rewards, "terminated": ended | (self.span == "one step")}
            row["truncated"] = ~row["terminated"] & (lost | (step + 1 == self.length))
            row |= {
                "site": site[episodes],
                "spend": rng.poisson(np.logaddexp(0, 3 * np.nan_to_num(rewards).clip(max=20))),
            }
            if self._dated:
                row["date"] = np.datetime64("2024-01-01") + (DAYS * time[episodes]).astype(int)
            steps.append(pd.DataFrame(row))
            stays = ~ended & ~lost
            episodes, states, earlier = episodes[stays], following[stays], earlier[stays]
        return pd.concat(steps).sort_values(["episode", "step"], ignore_index=True)

    def _returns(self, rule: Rule, rows: int | None = None) -> Array:
        """Over all the sites that there could be, and with nobody lost."""
        rng, choices = (np.random.default_rng([self.seed, purpose]) for purpose in (4, 5))
        steps = self.length if self.span != "no horizon" else math.ceil(-7 / math.log(self.gamma))
        count = int((rows or SIMULATED_ROWS * self.rows) / min(steps, 1 / max(1 - self.gamma, 1e-9)))
        states, total, weight = rng.normal(size=(count, self.useful)), np.zeros(count), np.ones(count)
        lasting = np.column_stack([rng.normal(size=(count, 3)), rng.random(count)])
        earlier = np.zeros((count, len(self._echo)))
        for _ in range(steps):
            answer = (
                self._rolled_out(states, lasting, choices) if rule is self._logging else rule(states, choices)
            )
            actions = self._taken(answer, rng)
            mean, following, _, earlier = self._outcome(states, actions, lasting, earlier, rng)
            total += weight * mean
            weight, states = weight * self.gamma * (1 - self._hazard(states, actions)), following
        return total

    def _rolled_out(self, states: Array, lasting: Array, rng: np.random.Generator) -> Array:
        usual, share = self._logging(states, rng), self._size["drift"] * lasting[:, 3:]
        if self.continuous:
            return np.asarray(usual + 0.8 * (share - self._size["drift"] / 2))
        return np.asarray((1 - 0.7 * share) * usual + 0.7 * share * (np.arange(self.actions) == 0))

    def _outcome(
        self, states: Array, actions: Array, lasting: Array, earlier: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array, Array]:
        """The mean reward, the next states, the endings, and the actions' delayed effects so far."""
        size, coded, (trait, level, response, time) = self._size, self._coded(actions), lasting.T
        shift = size["delay"] * earlier @ self._echo
        shift += size["trait"] * trait * (1 + 0.4 * coded @ self._by_trait)
        shift += 0.6 * size["clusters"] * (level + 0.5 * response * (coded @ self._by_site))
        shift += size["drift"] * np.sin(2 * np.pi * self._season * (time - 0.5))
        following, ended = self._stepped(states, actions, rng)
        following = following + size["trait"] * trait[:, None] * self._trait_push
        earlier = np.column_stack([coded @ self._delayed / math.sqrt(self.actions / 2), earlier[:, :-1]])
        return self._mean_reward(states, actions, shift), following, ended, earlier

    def _missing(self, states: Array, actions: Array, rng: np.random.Generator) -> Array:
        unease = 0.7 * self._unease(states) - 0.7 * self._level(states) + self._coded(actions) @ self._leaving
        chances = 0.8 * special.expit(self._usual_loss + self._blanks + 1.5 * self._size["dropout"] * unease)
        return np.asarray(rng.random(len(states)) < chances * bool(self._size["dropout"]))
