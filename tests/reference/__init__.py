"""A plain Python twin of every algorithm: slow, float64, and written from the formulas.

It shares no code with the product, so tests can use it as an oracle. On VW text:

    >>> result = run("1 | oak\\n2 | elm\\n| elm\\n", "--oaa 3")
    >>> result.answers, result.average_loss
    ([1, 1, 2], 0.5)
    >>> [round(score, 3) for score in result.scores[1]]
    [0.253, -0.253, -0.253]

`run(text, options)` takes VW flags or an `Options`. Given a model instead, it goes on learning, or
only predicts with `learn=False`. `Options.from_flags(flags, **fields)` mixes the two styles.

    >>> run("| oak\\n", result.model, learn=False).answers
    [1]

Tables are encoded a row at a time. A label is a number, a class, or a {class: cost or None} dict:

    >>> model = new_model(Options(reduction="woaa", bits=18))
    >>> for colour, fruit in [("red", "cherry"), ("yellow", "lemon")]:
    ...     _ = model.learn(encode_row({"colour": colour}, {"colour": Category()}, label=fruit))
    >>> model.predict(encode_row({"colour": "yellow"}, {"colour": Category()})).answer
    'lemon'

The ldf models take a `Block(candidates, shared)`, each candidate labelled {identifier: cost}.

Every model has `learn(example)` and `predict(example)`, which return a `Prediction`, and `copy()`.
`model.learners[key][member].slots` holds the weights. `merge(parts, base)` combines models. Bad
input raises `InputError`, whose `line` is counted from 1.

The update rule jumps where a score meets its target, so float32 and float64 can part ways there.
`model.closest_call` is the nearest any update came to such a point; skip runs where it is tiny.
"""

from .columns import Category, Number, Text, Undeclared, Vector, encode_dense_row, encode_row
from .driver import Result, new_model, run
from .example import Block, Example, InputError, Prediction
from .features import entries
from .merging import merge
from .options import Options
from .parser import parse

__all__ = [
    "Block",
    "Category",
    "Example",
    "InputError",
    "Number",
    "Options",
    "Prediction",
    "Result",
    "Text",
    "Undeclared",
    "Vector",
    "encode_dense_row",
    "encode_row",
    "entries",
    "merge",
    "new_model",
    "parse",
    "run",
]
