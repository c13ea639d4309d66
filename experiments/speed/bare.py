"""An objective's update with no Trainer around it."""

from collections.abc import Callable

import offline_rl


def bare_update(objective: offline_rl.Objective) -> Callable[[], None]:
    optimizer = objective.configure_optimizers()["optimizer"]

    def update() -> None:
        objective.differentiate()
        optimizer.descend()
        objective.finish_update()

    return update
