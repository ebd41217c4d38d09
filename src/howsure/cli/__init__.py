"""The `howsure` command: a thin front end over the library's calls."""

import signal
import sys
import warnings

from howsure.cli.app import app
from howsure.cli.terminal import complain
from howsure.core.errors import HowsureError


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    complain(
        "any requests in flight are being let in. Press Ctrl-C again to quit at once.", label="Stopping", style="yellow"
    )
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    warnings.showwarning = lambda message, *_, **__: complain(str(message), label="Warning", style="yellow")
    try:
        app()
    except HowsureError as error:
        complain(str(error))
        sys.exit(1)
