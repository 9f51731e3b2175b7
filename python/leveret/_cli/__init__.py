"""The `leveret` command. It imports neither numpy nor pyarrow, so that it starts quickly."""

import sys
from collections.abc import Sequence

from leveret._cli import console, flags, signals
from leveret._cli.arguments import parse
from leveret._cli.merge import merge
from leveret._cli.run import run
from leveret._cli.usage import MERGE_USAGE, RUN_USAGE, help_text
from leveret._core import __version__

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command with these arguments, by default the process's, and gives its exit code."""
    try:
        with signals.as_exceptions():
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except signals.Interrupted as interrupt:
        return interrupt.exit_code
    except BrokenPipeError:
        return 0
    except (console.UsageError, ValueError, OSError, MemoryError, RuntimeError) as error:
        console.error(error)
        return 2 if isinstance(error, console.UsageError) else 1


def _dispatch(words: list[str]) -> int:
    merging = words[:1] == ["merge"]
    table, usage = (flags.MERGE, MERGE_USAGE) if merging else (flags.RUN, RUN_USAGE)
    given, files = parse(words[1:] if merging else words, table)
    if "help" in given or (not words and console.input_is_terminal()):
        console.output(help_text(usage, table))
    elif "version" in given:
        console.output(f"leveret {__version__}")
    else:
        return merge(given, files) if merging else run(given, files)
    return 0
