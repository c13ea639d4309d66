"""``offline-rl``."""

import sys


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        from offline_rl.cli.help import overview

        print(overview())
        return
    from offline_rl.cli.application import run_application

    run_application()
