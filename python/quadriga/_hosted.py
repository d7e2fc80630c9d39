"""The quadriga command, once it has found that it needs to run inside Python."""

import contextlib
import os
import signal
import sys
from typing import NoReturn

from quadriga._helper.session import Session
from quadriga._native import UserError, core

_STOPPED = "stopped by {}\n  Run the same command again to go on."


def _outcome(arguments: list[bytes]) -> tuple[int, str]:
    """The command's exit status, and its error."""
    try:
        with contextlib.closing(Session({})) as session:
            sys.stdout.write(core.run_arguments(arguments, session.answer))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT, _STOPPED.format("SIGINT")
    except SystemExit as stop:
        status = int(stop.code or 0)
        return status, _STOPPED.format(signal.Signals(status - 128).name)
    except Exception as error:
        return 2 if isinstance(error, UserError) else 1, str(error)
    return 0, ""


def main() -> NoReturn:
    status, error = _outcome([os.fsencode(argument) for argument in sys.argv[1:]])
    if error:
        print(f"error: {error}", file=sys.stderr)
    sys.exit(status)
