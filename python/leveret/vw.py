"""A stand-in for `vowpalwabbit.Workspace`, for programs that give it examples as text."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn, Self, TypeAlias

from leveret._cli import console, findings, flags, report, source
from leveret._cli.arguments import parse
from leveret._cli.console import UsageError
from leveret._cli.run import draft_models, output_of, start
from leveret._core import Drafts, Model, Session, shape

__all__ = ["Workspace"]

_ONLY_WITH_DATA = ("predictions", "raw_predictions", "audit", "save_every")
_INSTEAD = {
    "weight": "save the model, and use lv.load(path).weights() or explain",
    "hash": "save the model, and use lv.load(path).weights(), which has each feature's slot",
    "search": "there is no learning to search; see lv.CandidateRanker for choices among candidates",
    "feature": "write the features into the example's text",
    "label": "keep the example's text, which has the label",
    "prediction": "use get_prediction() on the example, or what predict returns",
    "pars": "give the file to the constructor with -d",
    "log": "messages go to standard error",
}


def _lacking(owner: object, name: str, otherwise: str) -> AttributeError:
    advice = next((text for word, text in _INSTEAD.items() if word in name.lower()), otherwise)
    return AttributeError(f"leveret.vw's {type(owner).__name__} has no {name!r}; {advice}")


@contextmanager
def _as_vw_raises() -> Iterator[None]:
    try:
        yield
    except (UsageError, ValueError, OSError) as error:
        raise RuntimeError(str(error)) from error


@dataclass(slots=True)
class _Line:
    text: str
    outcome: tuple[Any, float | None, float] | None = None  # the prediction, loss and weight
    learned: bool = False
    finished: bool = False


class Example:
    """One line of text, and what last came of it."""

    def __init__(self, text: str) -> None:
        self._line = _Line(text)

    def get_prediction(self) -> Any:
        """From the latest `predict`, or from before the latest `learn`."""
        return self._line.outcome and self._line.outcome[0]

    def get_tag(self) -> str:
        """The word before the first bar, if it touches the bar or starts with a quote."""
        head = self._line.text.partition("|")[0]
        last = "".join(head.split()[-1:])
        return last.removeprefix("'") if last.startswith("'") or head.endswith(last) else ""

    def __getattr__(self, name: str) -> NoReturn:
        raise _lacking(self, name, "it has get_prediction and get_tag")


_Examples: TypeAlias = str | Example | Sequence[str] | Sequence[Example]


class Workspace:
    """A model with VW's flags, which learns from and predicts one example at a time.

    Args:
        arg_str: Flags, split at white space.
        enable_logging: It has no effect.
        arg_list: More flags, as they are.
        **keywords: Yet more: `oaa=3` is `--oaa 3`, and `q=["ab", "cd"]` gives several values.

    >>> with Workspace("--oaa 3", quiet=True) as workspace:
    ...     workspace.learn("2 | elm")
    ...     workspace.predict("| elm")
    2
    """

    def __init__(
        self,
        arg_str: str | None = None,
        enable_logging: bool = False,
        arg_list: Sequence[str] | None = None,
        **keywords: object,
    ) -> None:
        self._finished, self._count = True, 0
        self._loss = self._labelled = self._weight = 0.0
        words = [*(arg_str or "").split(), *(arg_list or ()), *_words_of(keywords)]
        with _as_vw_raises():
            self._given, files = parse(words, flags.RUN)
            self._model, self._session = self._start(files)
        self._learns = "testonly" not in self._given
        self._has_blocks = shape(self._model.options()["reduction"]).label == "candidates"
        self._finished = False

    def _start(self, files: list[str]) -> tuple[Model, Session]:
        given = self._given
        has_data = bool(source.named(given, files)) or "cache_file" in given
        idle = [flag.name for flag in flags.RUN[flags.TABLES]] + (
            [] if has_data else [*_ONLY_WITH_DATA]
        )
        for name in given.keys() & idle:
            raise UsageError(f"--{name} does not work on single examples; use what predict returns")
        if not has_data:
            given["no_stdin"] = True
            for name in ("cache", "passes", "kill_cache"):
                given.pop(name, None)
        model, form, data, settings = start(given, files)
        if shape(model.options()["reduction"]).is_tree:
            raise UsageError(
                "a label tree is grown from all rows at once; use lv.LabelTree, or the command"
            )
        if "quiet" not in given:
            console.say(report.header(given, model, data, settings, form))
        if has_data:
            drafts, learning = Drafts(), "testonly" not in given
            try:
                totals = model.run_vw(data, settings, output_of(given, form), learning, drafts)
                findings.check(given, data, model, totals)
                drafts.commit()
            finally:
                drafts.discard()
            self._loss, self._labelled = totals.run.loss
            self._weight, self._count = totals.run.importance, totals.run.examples
        return model, Session(model, form)

    def learn(self, ec: _Examples) -> None:
        """Learn from a line or a block of candidates, unless it has no label or -t was given."""
        self._step(ec, self._learns)

    def predict(self, ec: _Examples, prediction_type: object = None) -> Any:
        """A number, a class or a list, as the flags call for. `prediction_type` has no effect."""
        return self._step(ec, False)

    def example(self, stringOrDict: str = "", labelType: object = None) -> Example:
        """One line, to learn or predict any number of times, and then to finish."""
        if not isinstance(stringOrDict, str):
            raise TypeError(
                "leveret.vw takes only text; for dicts, use an estimator such as lv.Regressor"
            )
        return Example(stringOrDict.strip())

    def parse(
        self, str_ex: str | Sequence[str], labelType: object = None
    ) -> Example | list[Example]:
        """The same, but for candidates a list with an example per line."""
        if not self._has_blocks:
            return Example(self._text_of(str_ex))
        return [Example(line) for line in self._text_of(str_ex).split("\n")]

    def finish_example(self, ex: Example | Sequence[Example]) -> None:
        """Add an example to the counters, once. Text is finished by itself."""
        first = _first_line(ex)
        if first is None:
            raise TypeError(f"found {type(ex).__name__}; expected what example or parse returned")
        if not first.finished:
            first.finished = True
            _, loss, weight = first.outcome or self._session.step(self._text_of(ex), False)
            self._add(loss if first.outcome else None, weight, learned=first.learned)

    def get_sum_loss(self) -> float:
        """The weighted loss of the finished examples."""
        return self._loss

    def get_weighted_examples(self) -> float:
        """The weight of the finished examples, with a label or not."""
        return self._weight

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write the model now, in leveret's format."""
        model = self._model
        if "predict_only_model" in self._given:
            model = Model.from_bytes(model.to_bytes())
            model.keep_only_weights()
        with _as_vw_raises():
            model.save(filename)

    def finish(self) -> None:
        """Write the files of -f and its kin, and the summary. A second call does nothing."""
        if self._finished:
            return
        self._finished, drafts = True, Drafts()
        with _as_vw_raises():
            draft_models(self._given, self._model, drafts)
            drafts.commit()
        if "quiet" not in self._given:
            loss = f"{self._loss / self._labelled:.6f}" if self._labelled else "n.a."
            counts = (
                f"number of examples = {self._count}\nweighted example sum = {self._weight:.6f}"
            )
            console.say(f"\nfinished run\n{counts}\naverage loss = {loss}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def __del__(self) -> None:
        with suppress(AttributeError):  # the constructor was called wrongly
            self.finish()

    def __getattr__(self, name: str) -> NoReturn:
        offered = ", ".join(own for own in vars(Workspace) if not own.startswith("_"))
        raise _lacking(
            self, name, f"it has {offered}. For more, save the model and use lv.load(path)"
        )

    def _text_of(self, given: object) -> str:
        if isinstance(given, str):
            text = given.strip()
        elif isinstance(given, Example):
            text = given._line.text  # noqa: SLF001
        elif self._has_blocks and isinstance(given, list | tuple):
            text = "\n".join(map(self._text_of, given)).strip()
        else:
            expected = "lines of text" if self._has_blocks else "one line of text"
            raise TypeError(
                f"found {type(given).__name__}; expected {expected}, or what parse returned"
            )
        if "\n" in text and not self._has_blocks:
            raise TypeError("found several lines; this model takes one at a time")
        return text

    def _step(self, given: _Examples, learning: bool) -> Any:
        try:
            outcome = self._session.step(self._text_of(given), learning)
        except ValueError as error:
            raise RuntimeError(str(error)) from error
        if (first := None if isinstance(given, str) else _first_line(given)) is None:
            self._add(outcome[1], outcome[2], learned=learning)
        else:
            first.outcome, first.learned = outcome, learning or first.learned
        return outcome[0]

    def _add(self, loss: float | None, weight: float, *, learned: bool) -> None:
        self._count, self._weight = self._count + 1, self._weight + weight
        if loss is not None:
            self._loss, self._labelled = self._loss + loss, self._labelled + weight
            if not learned:
                self._session.advance_clock(weight)


def _first_line(given: object) -> _Line | None:
    first = given[0] if isinstance(given, list | tuple) and given else given
    return first._line if isinstance(first, Example) else None  # noqa: SLF001


def _words_of(keywords: dict[str, object]) -> Iterator[str]:
    for key, value in keywords.items():
        flag = f"-{key}" if len(key) == 1 else f"--{key}"
        if value is True or value is None:
            yield flag
        elif value is not False:
            for each in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, str(each))
