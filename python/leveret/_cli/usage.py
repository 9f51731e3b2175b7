"""The text of --help."""

from leveret._cli.flags import Table

RUN_USAGE = """\
usage: leveret -d tickets.csv --label team -f model     train on a table
       leveret -t -i model -d new.parquet -p answers    predict, and evaluate if it has labels
       leveret compact model -f small                   make a small model that only predicts
       leveret merge a b -f out                         combine models

It also takes the text and flags of Vowpal Wabbit (VW), with lines like: 2 | some words x:0.5

       leveret --oaa 3 -d train.vw -f model"""

COMPACT_USAGE = """\
usage: leveret compact MODEL -f OUT [--max_bytes N]

Makes a small model that only predicts, and loads at once."""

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
