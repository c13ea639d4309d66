"""The Hydra application."""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig

from offline_rl.cli import sweep
from offline_rl.cli.arguments import plan
from offline_rl.cli.errors import friendly_errors
from offline_rl.cli.printing import complain, say, show_table
from offline_rl.cli.stopping import Stop
from offline_rl.config.locations import CONF
from offline_rl.errors import InputError, Interrupted
from offline_rl.secrets import redacted


def run_application() -> None:
    debug = os.environ.get("HYDRA_FULL_ERROR") == "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves its errors for us to word.

    def job(config: DictConfig) -> float | None:
        from offline_rl.cli.job import run_job

        # Worded here too, or Hydra would put a banner of its own above the message.
        with friendly_errors(debug), warnings.catch_warnings():
            if not debug:
                warnings.simplefilter("ignore")
            return run_job(config, debug)

    stop = Stop()
    with friendly_errors(debug), stop.armed(), sweep.launching() as launched:
        planned, cut_short = plan(sys.argv[1:]), False
        if planned.cost:
            show_table(planned.cost)
            say("That is on one thread of an Intel Xeon with AVX-512. Making a log takes up to 12 more.")
        try:
            for invocation in planned.invocations:
                if not stop.received:
                    sys.argv[1:] = invocation.arguments
                    with _without_passwords() if planned.only_shows else nullcontext():
                        hydra.main(str(CONF), "config", version_base="1.3")(job)()
        except (Exception, Interrupted) as error:
            if not launched.folders or isinstance(error, HydraException | InputError) or debug:
                raise
            if isinstance(error, Exception):  # A worker died, or the launcher failed.
                cut_short = True
                complain(f"The sweep stopped early: {' '.join(str(error).split())[:300]}")
        jobs = sum(invocation.jobs for invocation in planned.invocations)
        succeeded = not planned.sweeping or sweep.summarise(
            launched, jobs, planned.started, planned.study, bool(stop.received)
        )
        if stop.received:
            raise Interrupted(stop.received)
    sys.exit(0 if succeeded and not cut_short else 1)


@contextmanager
def _without_passwords() -> Iterator[None]:
    """For the configs that Hydra prints itself."""
    shown = io.StringIO()
    try:
        with redirect_stdout(shown):
            yield
    finally:
        print(redacted(shown.getvalue()), end="")
