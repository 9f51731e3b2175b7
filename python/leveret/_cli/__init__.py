"""The `leveret` command. Only for tables does it import numpy and pyarrow, which take a while."""

import sys
from collections.abc import Sequence

from leveret._cli import console, flags, models, signals, source
from leveret._cli.arguments import parse
from leveret._cli.flags import Given
from leveret._cli.run import run
from leveret._cli.subcommands import compact, merge
from leveret._cli.tables.detection import is_table
from leveret._cli.usage import COMPACT_USAGE, MERGE_USAGE, RUN_USAGE, help_text
from leveret._core import __version__
from leveret._errors import DataError
from leveret._spec.table_files import format_of


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command with these arguments, by default the process's, and gives its exit code."""
    try:
        with signals.as_exceptions():
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except signals.Interrupted as interrupt:
        return interrupt.exit_code
    except BrokenPipeError:
        return 0
    except console.UsageError as error:
        console.error(error)
        return 2
    except (ValueError, OSError, MemoryError, RuntimeError, ImportError) as error:
        console.error(error)
        return 1


def _run(given: Given, files: list[str]) -> int:
    path = source.named(given, files)
    loaded = models.initial(given)
    if is_table(given, path, loaded):
        from leveret._cli.tables.run import run_on_table

        return run_on_table(given, path, loaded)
    try:
        return run(given, files, loaded)
    except DataError as error:
        if not (path and format_of(path)):
            raise
        raise DataError(f"{error}. It was read as VW text; for a table, give --label") from None


_COMMANDS = {
    "merge": (merge, flags.MERGE, MERGE_USAGE),
    "compact": (compact, flags.COMPACT, COMPACT_USAGE),
}


def _dispatch(words: list[str]) -> int:
    named = _COMMANDS.get(words[0]) if words else None
    command, table, usage = named or (_run, flags.RUN, RUN_USAGE)
    given, files = parse(words[1:] if named else words, table)
    if "help" in given or (not words and console.input_is_terminal()):
        console.output(help_text(usage, table))
    elif "version" in given:
        console.output(f"leveret {__version__}")
    else:
        return command(given, files)
    return 0
