"""Starts ``offline-rl``, and any other command, with as little delay as possible."""

import atexit
import gc
import sys
import textwrap

import yaml

from offline_rl.config.locations import CONF


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(overview())
        return
    spare_the_collector()
    from offline_rl.cli.application import run_application

    run_application()


def spare_the_collector() -> None:
    """Torch and MLflow import a million objects. Walking them, on the way and at exit, takes seconds."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def overview() -> str:
    keys, _, own = (CONF / "config.yaml").read_text(encoding="utf-8").partition("\nhydra:\n")
    groups = (
        textwrap.fill(f"{group.name}: {', '.join(names)}", 110, subsequent_indent="    ")
        for group in sorted(CONF.iterdir())
        if (names := sorted(file.stem for file in group.glob("*.yaml")))
    )
    return "\n".join(
        [
            yaml.safe_load(textwrap.dedent(own))["help"]["header"],
            "== Groups (group=option) ==\n",
            *groups,
            "\n== Keys (section.key=value) ==\n",
            keys,
            "A group adds keys of its own: `offline-rl algorithm=cql dataset=file --cfg job` shows them all.",
            "--hydra-help lists Hydra's flags.",
        ]
    )
