"""Turns any failure into one message and an exit status."""

import argparse
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from offline_rl.cli.printing import complain
from offline_rl.errors import InputError, Interrupted
from offline_rl.files import is_installed
from offline_rl.secrets import redacted

PACKAGE, PLUGINS = Path(__file__).absolute().parents[1], "hydra_plugins"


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
        complain(f"Error: {_explain(error)}{place_in_users_code(error)}")
        sys.exit(1)


def traceback_text(error: BaseException) -> str:
    return redacted("".join(traceback.format_exception(error)))


def place_in_users_code(error: BaseException | None) -> str:
    """The innermost line of the user's own that the error or its cause passed, on a line of its own."""
    if error is None:
        return ""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename).absolute()
        if file.is_file() and not (
            is_installed(file) or file.is_relative_to(PACKAGE) or PLUGINS in file.parts
        ):
            return place_in_users_code(error.__cause__) or redacted(
                f"\nAt {file}, line {frame.lineno}: {frame.line}"
            )
    return place_in_users_code(error.__cause__)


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
