"""The `howsure` command: a thin front end over the library's calls."""

import sys
import warnings

from howsure.cli.app import app
from howsure.cli.terminal import complain
from howsure.errors import HowsureError


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: complain(str(message), label="Warning", style="yellow")
    try:
        app()
    except HowsureError as error:
        complain(str(error))
        sys.exit(1)
