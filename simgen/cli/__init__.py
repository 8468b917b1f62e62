"""The ``simgen`` command line, with a module for each command. ``commands.py`` lists them."""

import io
import signal
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import typer

from simgen.cli.commands import EXAMPLES, app
from simgen.errors import InputError, SimgenError, nearest
from simgen.extras import MissingExtraError, restart_with


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status: 0 if done, 1 if failed or incomplete, 2 for wrong input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As stderr does, so that any file's name can be printed.
    command = _command()
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["help"]
    if arguments[0] == "help":
        arguments = [*arguments[1:], "--help"]
    # A scheduler's SIGTERM then cleans up as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Not command(), which would print its own usage errors and exit.
        with command.make_context("simgen", arguments) as context:
            command.invoke(context)
    except typer.Exit as done:
        return done.exit_code
    except typer.TyperException as error:
        return _fail(_usage_line(error), 2)
    except InputError as error:
        if isinstance(error, MissingExtraError):
            restart_with(error.extra, arguments)
        return _fail(str(error), 2)
    except BrokenPipeError:
        return 1
    except (SimgenError, OSError) as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("interrupted; finished work is kept, and running again resumes", 1)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


@cache
def _command() -> Any:
    """Build the command group once, since that takes longer than a small command does."""
    return typer.main.get_command(app)


def _fail(message: str, status: int) -> int:
    print(f"simgen: {' '.join(message.splitlines())}", file=sys.stderr)
    return status


def _usage_line(error: Any) -> str:
    """Reword one of typer's usage errors as one line with a suggestion or an example."""
    if hasattr(error, "possibilities"):  # typer does not export the class of this error.
        known = [name for param in error.ctx.command.get_params(error.ctx) for name in param.opts if name[0] == "-"]
        return f"unknown option {error.option_name}; did you mean {nearest(error.option_name, known)}?"
    if hasattr(error, "param_type"):  # A missing argument or option. This class is not exported either.
        missing = error.param.metavar if error.param.param_type_name == "argument" else error.param.opts[0]
        return f"{error.ctx.info_name} needs {missing}, as in: {EXAMPLES[error.ctx.info_name]}"
    return error.format_message()
