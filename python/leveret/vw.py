"""A stand-in for `vowpalwabbit.Workspace`, and for its older name `pyvw.vw`."""

# ruff: noqa: SLF001
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, Self, TypeAlias

from leveret._cli import console, findings, flags, models, report, source
from leveret._cli.arguments import parse
from leveret._cli.console import UsageError
from leveret._cli.run import draft_models, output_of, start
from leveret._core import Drafts, Model, Session, shape
from leveret._spec.capabilities import is_online

__all__ = ["Workspace", "pyvw", "vw"]

_ONLY_WITH_DATA = ("predictions", "raw_predictions", "audit", "save_every")
_FITS_TEXT = re.compile(r"[^\x00-\x20|:]+")
_INSTEAD = {
    "weight": "use get_weight, or save the model and use lv.load(path).weights()",
    "hash": "save the model, and use lv.load(path).weights(), which has each feature's slot",
    "search": "there is no learning to search; see lv.CandidateRanker for choices among candidates",
    "feature": "give all features when the example is made",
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


class Example:
    """One line of VW text, together with its latest prediction.

    Make one with `Workspace.example` or `Workspace.parse`.

    Parameters
    ----------
    workspace : Workspace
        The workspace that learns and predicts it.
    text : str
        The line, in Vowpal Wabbit's text format.
    """

    def __init__(self, workspace: "Workspace", text: str) -> None:
        self._workspace, self._text = workspace, text
        self._learned = self._finished = False
        # The prediction, loss, weight and score.
        self._outcome: tuple[Any, float | None, float, float] | None = None

    def learn(self) -> None:
        """Train the workspace that made this example on it."""
        self._workspace.learn(self)

    def set_label_string(self, string: str) -> None:
        """Replace everything before the first bar: the label, the weight and the tag.

        Parameters
        ----------
        string : str
            The new label, as it would be written in a line of VW text.
        """
        self._text = f"{string} |{self._text.partition('|')[2]}"

    def get_partial_prediction(self) -> float:
        """Get the raw score behind `get_prediction`, before clipping and the link function.

        Returns
        -------
        float
            The score, or 0 if the example has not been predicted or learned yet.
        """
        return self._outcome[3] if self._outcome else 0.0

    def get_prediction(self) -> Any:
        """Get the prediction from the latest `predict`, or from just before the latest `learn`.

        Returns
        -------
        float, int, list or None
            What `Workspace.predict` returns, or `None` if there is no prediction yet.
        """
        return self._outcome and self._outcome[0]

    def get_tag(self) -> str:
        """Get the example's tag.

        Returns
        -------
        str
            The last word before the first bar, if it touches the bar or starts with a single quote.
            Otherwise it is the empty string.
        """
        head = self._text.partition("|")[0]
        last = "".join(head.split()[-1:])
        return last.removeprefix("'") if last.startswith("'") or head.endswith(last) else ""

    def __getattr__(self, name: str) -> NoReturn:
        offered = "learn, set_label_string, get_prediction, get_partial_prediction and get_tag"
        raise _lacking(self, name, f"it has {offered}")


_Features: TypeAlias = Mapping[str, Mapping[str | int, float] | Iterable[Any]]
_Examples: TypeAlias = str | Example | Sequence[str] | Sequence[Example]


class Workspace:
    """A model that takes Vowpal Wabbit's flags, and learns and predicts one example at a time.

    It stands in for `vowpalwabbit.Workspace`, so that existing programs need only another import.
    If the flags name a data file with `-d`, the constructor runs over that file first. A `with`
    block calls `finish` at its end. For new code, the estimators are faster and take tables.

    Parameters
    ----------
    arg_str : str, optional
        Command-line flags, such as `"--oaa 3 --quiet"`. They are split at white space.
    enable_logging : bool, default False
        It has no effect, and is accepted for compatibility.
    arg_list : list of str, optional
        More flags and values, which are not split. Use it for a path that contains spaces.
    **keywords : object
        More flags as keywords: `oaa=3` is `--oaa 3`, `quiet=True` is `--quiet`, and
        `q=["ab", "cd"]` repeats `-q`.

    Raises
    ------
    RuntimeError
        If a flag is unknown or invalid, or a file cannot be read.

    Examples
    --------
    >>> from leveret.vw import Workspace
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
        caches = [] if "kill_cache" in given else given.get("cache_file", [])
        has_data = bool(source.named(given, files)) or any(map(os.path.exists, caches))
        idle = [flag.name for flag in flags.RUN[flags.TABLES]]
        idle += () if has_data else _ONLY_WITH_DATA
        for name in given.keys() & idle:
            raise UsageError(f"--{name} does not work on single examples; use what predict returns")
        if not has_data:
            given["no_stdin"] = True
            for name in ("cache", "cache_file", "passes", "kill_cache"):
                given.pop(name, None)
        model, form, data, settings = start(given, files, models.initial(given))
        if not is_online(model.options()):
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
        """Learn from one example, unless it has no label or the flag `-t` was given.

        Parameters
        ----------
        ec : str, Example, or list of str or Example
            One line of VW text, or what `example` or `parse` returned. A model of candidates takes
            the lines of one group, as a list or as one string.

        Raises
        ------
        RuntimeError
            If the text is malformed.
        """
        self._step(ec, self._learns)

    def predict(self, ec: _Examples, prediction_type: object = None) -> Any:
        """Predict one example without learning from it.

        Parameters
        ----------
        ec : str, Example, or list of str or Example
            One line of VW text, or what `example` or `parse` returned. A model of candidates takes
            the lines of one group, as a list or as one string.
        prediction_type : object, optional
            It has no effect, and is accepted for compatibility.

        Returns
        -------
        float, int or list
            A number, a class or a list, depending on the flags: for example a class under `--oaa`,
            and a list with `--probabilities`.

        Raises
        ------
        RuntimeError
            If the text is malformed.
        """
        return self._step(ec, False)

    def example(
        self, stringOrDict: str | _Features | None = None, labelType: object = None
    ) -> Example:
        """Make an example from a line of text or a dict of features.

        It can be learned or predicted any number of times. Pass it to `finish_example` afterwards.

        Parameters
        ----------
        stringOrDict : str or dict, optional
            A line of VW text, or a dict with the features of each namespace. Those are a dict of
            names and values, or a list of names and `(name, value)` pairs. An integer in place of a
            name is used as the hash itself.
        labelType : object, optional
            It has no effect, and is accepted for compatibility.

        Returns
        -------
        Example
            The example. One made from a dict has no label until `set_label_string` gives it one.
        """
        if isinstance(stringOrDict, Mapping):
            return Example(self, " ".join(self._written(*own) for own in stringOrDict.items()))
        if not isinstance(stringOrDict, str | None):
            raise TypeError(f"found {type(stringOrDict).__name__}; expected text or a dict")
        return Example(self, (stringOrDict or "").strip())

    def _written(self, namespace: str, features: Any) -> str:
        """A name that text cannot hold is written as the number that has the same hash."""
        namespace, words = namespace.strip(), []
        if not _FITS_TEXT.fullmatch(namespace or "_") or isinstance(features, str):
            raise TypeError(f"found {namespace!r}: {features!r}; expected one word, and features")
        for each in features.items() if isinstance(features, Mapping) else features:
            name, value = each if isinstance(each, tuple) else (each, 1)
            if not (isinstance(name, str) and _FITS_TEXT.fullmatch(name)):
                if self._model.options()["features"]["hash_all"]:
                    raise TypeError(f"found {name!r}; under --hash all, a name must be one word")
                own = self._session.hash(namespace, name) if isinstance(name, str) else int(name)
                name = (own - self._session.hash(namespace)) % 2**32
            words.append(f"{name}:{float(value)!r}")
        return f"|{namespace} {' '.join(words)}"

    def get_weight_from_name(self, feature_name: str, namespace_name: str = " ") -> float:
        """Get the weight of a feature by its name.

        Parameters
        ----------
        feature_name : str
            The feature, as it is written in a line of VW text.
        namespace_name : str, default " "
            The feature's namespace. The default is the unnamed one, which follows a bare bar.

        Returns
        -------
        float
            The weight, or 0 if it has not been learned. With several classes it is the first one's.
        """
        return self._weight_at(self._session.hash(namespace_name.strip(), feature_name), 0)

    def get_weight(self, index: int) -> float:
        """Get a weight by its index, as `--readable_model` lists it.

        Parameters
        ----------
        index : int
            The weight's index. For example, a model with one output and 18 bits has its constant at
            116060.

        Returns
        -------
        float
            The weight, or 0 if it has not been learned.
        """
        has_many = shape(self._model.options()["reduction"]).per_class
        count = self._model.status().class_count if has_many else 1
        slot, output = divmod(index, 1 << (count - 1).bit_length())
        return self._weight_at(slot, output) if output < count else 0.0

    def _weight_at(self, slot: int, output: int) -> float:
        options = self._model.options()
        weight = self._model.slot_weights(output, [(slot % (1 << options["bits"]), 1.0)])[0]
        return shape(options["reduction"]).sign * float(weight) + 0.0

    def parse(
        self, str_ex: str | Sequence[str], labelType: object = None
    ) -> Example | list[Example]:
        """Make an example from text, or a list of examples for a model of candidates.

        Parameters
        ----------
        str_ex : str or list of str
            One line of VW text. A model of candidates takes the lines of one group, as a list or as
            one string.
        labelType : object, optional
            It has no effect, and is accepted for compatibility.

        Returns
        -------
        Example or list of Example
            The example, or for a model of candidates one example per line.
        """
        if not self._has_blocks:
            return Example(self, self._text_of(str_ex))
        return [Example(self, line) for line in self._text_of(str_ex).split("\n")]

    def finish_example(self, ex: Example | Sequence[Example]) -> None:
        """Add an example's loss and weight to the workspace's totals.

        An example counts only once. Text passed directly to `learn` or `predict` is counted without
        this call.

        Parameters
        ----------
        ex : Example or list of Example
            What `example` or `parse` returned.
        """
        first = _first_line(ex)
        if first is None:
            raise TypeError(f"found {type(ex).__name__}; expected what example or parse returned")
        if not first._finished:
            first._finished = True
            _, loss, weight, _ = first._outcome or self._session.step(self._text_of(ex), False)
            self._add(loss if first._outcome else None, weight, learned=first._learned)

    def get_sum_loss(self) -> float:
        """Get the total loss so far.

        Returns
        -------
        float
            The sum of the losses of the finished examples, each multiplied by its weight.
        """
        return self._loss

    def get_weighted_examples(self) -> float:
        """Get the total weight of the examples so far.

        Returns
        -------
        float
            The sum of the weights of the finished examples, whether labelled or not.
        """
        return self._weight

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write the model now, in leveret's format.

        Parameters
        ----------
        filename : str or path-like
            The file to write. `leveret.load` and the flag `-i` read it, but Vowpal Wabbit does not.
        """
        model = self._model
        if "predict_only_model" in self._given:
            model = Model.from_bytes(model.to_bytes())
            model.keep_only_weights()
        with _as_vw_raises():
            model.save(filename)

    def finish(self) -> None:
        """Write the model files that the flags name, and print a summary unless `--quiet`.

        A second call does nothing.
        """
        if self._finished:
            return
        self._finished, drafts = True, Drafts()
        with _as_vw_raises():
            draft_models(self._given, self._model, drafts)
            drafts.commit()
        if "quiet" not in self._given:
            loss = f"{self._loss / self._labelled:.6f}" if self._labelled else "n.a."
            console.say(f"\nfinished run\nnumber of examples = {self._count}")
            console.say(f"weighted example sum = {self._weight:.6f}\naverage loss = {loss}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def __del__(self) -> None:
        with suppress(AttributeError):  # the constructor was called wrongly
            self.finish()

    def __getattr__(self, name: str) -> NoReturn:
        offered = ", ".join(own for own in vars(Workspace) if not own.startswith("_"))
        advice = f"it has {offered}. For more, save the model and use lv.load(path)"
        raise _lacking(self, name, advice)

    def _text_of(self, given: object) -> str:
        if isinstance(given, str):
            text = given.strip()
        elif isinstance(given, Example):
            text = given._text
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
            first._outcome, first._learned = outcome, learning or first._learned
        return outcome[0]

    def _add(self, loss: float | None, weight: float, *, learned: bool) -> None:
        self._count, self._weight = self._count + 1, self._weight + weight
        if loss is not None:
            self._loss, self._labelled = self._loss + loss, self._labelled + weight
            if not learned:
                self._session.advance_clock(weight)


# VW's older names: `from vowpalwabbit import pyvw`, and then `pyvw.vw(...)`.
vw = Workspace
pyvw = sys.modules[__name__]


def _first_line(given: object) -> Example | None:
    first = given[0] if isinstance(given, list | tuple) and given else given
    return first if isinstance(first, Example) else None


def _words_of(keywords: dict[str, object]) -> Iterator[str]:
    for key, value in keywords.items():
        flag = f"-{key}" if len(key) == 1 else f"--{key}"
        if value is True or value is None:
            yield flag
        elif value is not False:
            for each in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, str(each))
