"""Turns any failure into one message and an exit status."""

import argparse
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from offline_rl.cli.printing import complain
from offline_rl.errors import InputError, Interrupted
from offline_rl.secrets import redacted


@contextmanager
def friendly_errors(debug: bool) -> Iterator[None]:
    try:
        yield
    except Interrupted as stop:
        complain("Stopped. The same command again resumes from the last checkpoint.")
        sys.exit(stop.exit_status)
    except Exception as error:
        if debug:
            sys.excepthook = lambda *failure: print(traceback_text(failure[1]), file=sys.stderr)
            raise
        complain(f"Error: {_explain(error)}")
        sys.exit(1)


def traceback_text(error: BaseException) -> str:
    return redacted("".join(traceback.format_exception(error)))


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(redacted(message))


def _explain(error: Exception) -> str:
    text = redacted(str(error))
    if not isinstance(error, HydraException | OmegaConfBaseException):
        if isinstance(error, InputError | OSError):
            return text
        return f"{type(error).__name__}: {text[:500]}\nHYDRA_FULL_ERROR=1 shows the traceback."
    if unknown := re.match(r"Could not override '([^']+)'", text):
        # Hydra's own advice, to add the key with a +, would only hide a misspelling.
        from offline_rl.config.composing import default_values, misspelt

        return misspelt(unknown[1], default_values(sys.argv[1:]))
    if override := getattr(error, "override", None):
        return f"{override} cannot be parsed. Text with unusual characters needs quotes: \"key='text'\"."
    return re.sub(r"\n\t", " ", text.partition("Config search path")[0]).replace("\n\n", "\n").strip()
