"""The command line."""

import io
import sys
import traceback

from conformance.cli import saved_results
from conformance.cli.commands import app
from conformance.errors import SchedcheckError
from conformance.run.display import complain
from conformance.run.signals import handling_signals

__all__ = ["app", "main"]

saved_results.register(app)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with handling_signals() as signals:
        try:
            app(prog_name="schedcheck")
        except SchedcheckError as error:
            complain(str(error))
            sys.exit(error.exit_code)
        except Exception:
            # Python's own exit code would be 1, which blames the subject.
            traceback.print_exc()
            complain("this is a bug in schedcheck, not in the subject")
            sys.exit(SchedcheckError.exit_code)
        finally:
            if signals.received:
                sys.exit(128 + signals.received)
