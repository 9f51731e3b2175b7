"""The text of --help."""

from leveret._cli.flags import Table

RUN_USAGE = """\
usage: leveret [FLAGS] [FILE]
       leveret merge MODEL... -f OUT [--base MODEL]

Learns linear models from Vowpal Wabbit text, with VW's flags.

  leveret --oaa 3 -d train.vw -f model         train on lines like: 2 | some words x:0.5
  leveret -t -i model -d test.vw -p answers    predict, and measure the loss"""

MERGE_USAGE = """\
usage: leveret merge MODEL... -f OUT [--base MODEL]

Combines models that were trained with the same flags on different data."""

_SPELLING_WIDTH = 30


def help_text(usage: str, table: Table) -> str:
    lines = [usage]
    for heading, flags in table.items():
        lines.append(f"\n{heading}:")
        for flag in flags:
            spelling = flag.spelling.replace(" --", ", --")
            lines.append(f"  {spelling:{_SPELLING_WIDTH}} {flag.help}")
    return "\n".join(lines)
