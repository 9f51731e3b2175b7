"""The data behind recorded results. Add to it, but never change what a function gives.

It draws only on `random.random`, whose stream Python promises to keep, and on exact arithmetic.
"""

import random

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

TREES = ["oak", "elm", "fig", "yew"]
COSTS = ["saw", "axe", "rope"]


class Draws:
    def __init__(self, seed):
        self._random = random.Random(seed).random

    def below(self, count):
        return int(self._random() * count)

    def pick(self, items):
        return items[self.below(len(items))]

    def number(self, largest=4):
        return self.below(64 * largest) / 64

    def words(self, hint, most=6):
        return " ".join(
            f"k{hint}" if self.below(3) == 0 else f"w{self.below(30)}"
            for _ in range(1 + self.below(most))
        )


def columns_of(records):
    return {name: [record[name] for record in records] for name in records[0]}


def table(seed, rows, kinds=3):
    """Columns of every kind, and labels for every estimator."""
    draw = Draws(seed)

    def record(row):
        kind = draw.below(kinds)
        costs = [abs(kind - at) + draw.number(1) for at in range(len(COSTS))]
        return {
            "note": draw.words(kind).title() + draw.pick(["", ".", ", A-"]),
            "soil": ["clay", "sand", "Wet loam", None][(row // 3) % 4],
            "height": None if draw.below(8) == 0 else 10 * kind + draw.number(8),
            "age": draw.below(90),
            "wild": draw.below(2) == 0,
            "tags": [f"t{draw.below(5)}" for _ in range(1 + draw.below(3))],
            "rings": [draw.number() - kind, draw.number(), float(draw.below(2))],
            "visit": row // 3,
            "tree": TREES[kind] if kinds <= len(TREES) else f"tree{kind}",
            "kind": kind,
            "is_oak": kind == 0,
            "price": 100 * kind + draw.number(50),
            "weight": 0.25 + draw.number(2),
            "saw": None if draw.below(6) == 0 else costs[0],
            "axe": costs[1],
            "rope": costs[2],
        }

    return columns_of([record(row) for row in range(rows)])


def dense(seed, rows, kinds=3):
    """A matrix whose rows go with the labels of `table` for the same arguments."""
    draw = Draws(seed + 1000)
    return np.array(
        [
            [draw.below(2) * draw.number() + 2 * (at == kind % 6) for at in range(6)]
            for kind in table(seed, rows, kinds)["kind"]
        ]
    )


def csr(seed, rows, kinds=3):
    return sparse.csr_matrix(dense(seed, rows, kinds))


_PHRASES = [
    *("Éclair à la CRÈME", "e\u0301clair cre\u0300me", "STRASSE Straße İstanbul ΟΔΟΣ"),
    *("東京の桜 開花", "สวัสดีครับ", "हिन्दी भाषा", "مرحبا بالعالم", "\ufb01g \uff21\uff22 x² ½"),
    *(
        "great 👍",
        "bad 👎🏽",
        "👨\u200d👩\u200d👧 🇫🇷 ❤\ufe0f",
        "🙂🙁",
        "soft\u00adly no\u00a0break",
    ),
    *("C++ C# $5 €5 50% a@b.c", "don't can\u2019t 3.14 1,000 e-mail", ":-) !!! ???", "007 7 -7"),
]
_CODES = [0, 7, -7, 2**22 + 7, 2**24 + 1, 2**32 + 7, 2**33 + 7, 2**53 + 1, 2**63 - 1, -(2**63)]


def unusual(seed, rows):
    """Text beyond ASCII words, and integers beyond the hash's range."""
    draw = Draws(seed)

    def record(row):
        phrase, code = (seed + row) % len(_PHRASES), draw.pick(_CODES)
        return {
            "note": _PHRASES[phrase] + draw.pick(["", f" {draw.pick(_PHRASES)}"]),
            "größe": draw.pick(["é", "e\u0301", "É", "👍", "+", " "]),
            "code": code,
            "digits": str(draw.pick(_CODES)),
            "codes": [code, draw.pick(_CODES)],
            "whole_float": float(draw.pick(_CODES[:7])),
            "unsigned": draw.pick([7, 2**63 + 7, 2**64 - 1]),
            "tree": ["chêne", "楡", "🌳"][phrase % 3],
        }

    columns = columns_of([record(row) for row in range(rows)])
    return pa.table(columns | {"unsigned": pa.array(columns["unsigned"], pa.uint64())})


def indexed_frame(seed, rows, name=None):
    columns = table(seed, rows)
    index = pd.Index([(7 * row + seed) % 101 for row in range(rows)], name=name)
    return pd.DataFrame({key: columns[key] for key in ("note", "height", "tree")}, index=index)


def with_index_column(seed, rows, name=None):
    """What Parquet from pandas reads as: the index is a column, by default `__index_level_0__`."""
    return pa.Table.from_pandas(indexed_frame(seed, rows, name), preserve_index=True)


def _features(draw, hint):
    return (
        f"|a {draw.words(hint)} |b:0.5 x:{draw.number() + hint} {draw.below(9)}:{draw.number()} "
        f"|colour c{draw.below(4)} shade:{draw.pick(['dark', 'pale'])} | {draw.words(hint, 2)}"
    )


def _costs(draw, hint, classes):
    allowed = [at for at in range(classes) if at == hint or draw.below(4)]
    return " ".join(f"{at + 1}:{min(3, abs(at - hint)) + draw.number(1)}" for at in allowed)


def _weight(draw):
    return draw.pick(["", "", " 2", " 0.5"])


# By name: the number of hints, and the label for one.
_LABELS = {
    "numbers": (4, lambda draw, hint: f"{hint - 1 + draw.number(1)}{_weight(draw)}"),
    "based": (4, lambda draw, hint: f"{hint} 1 {draw.number(1)}"),
    "signs": (2, lambda draw, hint: f"{2 * hint - 1}{_weight(draw)}"),
    "classes": (4, lambda draw, hint: f"{hint + 1}{_weight(draw)}"),
    "from_zero": (4, lambda draw, hint: f"{hint}"),
    "many_classes": (40, lambda draw, hint: f"{hint + 1}"),
    "names": (4, lambda draw, hint: TREES[hint]),
    "costs": (4, lambda draw, hint: _costs(draw, hint, 4)),
    "many_costs": (20, lambda draw, hint: _costs(draw, hint, 20)),
    "faulty": (4, lambda draw, hint: "oops" if draw.below(20) == 0 else f"{hint + 1}"),
}


def _block(draw):
    hint = draw.below(4)
    lines = [
        f"{at + 1}:{abs(at - hint) + draw.number(1)} |dish d{at} size:{draw.number()} |e e{at % 2}"
        for at in range(2 + draw.below(4))
    ]
    return "\n".join([f"shared |s {draw.words(hint)}", *lines, ""])


def vw_text(kind, seed, rows):
    """Examples with tags, weights, values, scales and some missing labels."""
    draw = Draws(seed)

    def line(row):
        if kind == "blocks":
            return _block(draw)
        if kind == "unusual":
            return f"{row % 4 + 1} |é {_PHRASES[row % len(_PHRASES)]} |n {draw.pick(_CODES)}"
        hints, label_of = _LABELS[kind]
        hint = draw.below(hints)
        label = "" if row % 50 == 49 else label_of(draw, hint)
        tag = f"'row{row} " if row % 7 == 0 else ""
        return f"{label} {tag}{_features(draw, hint)}"

    return "".join(f"{line(row)}\n" for row in range(rows))
