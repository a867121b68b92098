"""The `fourleaf` command."""

from __future__ import annotations

import argparse
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from fourleaf.errors import FourleafError, InvalidGraph, as_fourleaf_error

DONE, FAILED, INVALID, INTERRUPTED = 0, 1, 2, 130

# Each is a module of this package with `add_arguments(parser)` and `execute(arguments) -> exit status`.
COMMANDS = {
    "run": "run a graph",
    "check": "list every problem of graphs, without running them",
    "explain": "show how a graph will be run",
    "components": "list the components",
    "infer": "print metadata that fits a file",
    "view": "show the first records of a file",
    "profile": "measure the fields of a file, a query or an edge",
    "new": "make a project that runs",
    "test": "run a project's regression tests",
    "diff": "show which records change between two versions of a graph",
    "lineage": "show where each output field comes from",
    "encrypt": "encrypt a secret, for a parameter or an attribute",
    "wsdl": "list a web service's operations, or print a request for one",
    "serve": "start the server",
    "launch": "call a launch service",
    "designer": "open the designer in the browser",
}


def execute(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="fourleaf", description="Runs CloverETL and CloverDX graphs.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name in COMMANDS.keys() & argv[:1] or COMMANDS:
        help = COMMANDS[name]
        subparser = commands.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.")
        if name in argv[:1]:
            import_module(f"fourleaf.cli.{name}").add_arguments(subparser)
    arguments = parser.parse_args([re.sub(r"^-P:", "-P", word) for word in argv])  # Clover's way to write -P
    if arguments.version:
        from importlib.metadata import version

        print(f"fourleaf {version('fourleaf')}")
        return DONE
    if not arguments.command:
        parser.print_help(sys.stderr)
        return INVALID
    try:
        status: int = import_module(f"fourleaf.cli.{arguments.command}").execute(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # as after `| head`: nothing more to say
        return FAILED
    except InvalidGraph as invalid:
        from fourleaf.cli.check import problem_line

        print(*map(problem_line, invalid.problems), sep="\n", file=sys.stderr)
        return INVALID
    except (FourleafError, OSError) as error:
        print(f"error: {as_fourleaf_error(error)}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return status


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or loading NumPy keeps every core spinning for a while
    status = execute(sys.argv[1:])
    gc.freeze()  # looking for garbage among all the modules at exit is time lost
    sys.exit(status)
