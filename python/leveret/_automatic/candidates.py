"""The models that `lv.train` considers, by the kind of data."""

from typing import Any, NamedTuple

from leveret._automatic.description import Description
from leveret._automatic.problems import ESTIMATORS, Problem
from leveret._automatic.trials import FEWEST_ROWS
from leveret._estimators.loading import Loaded
from leveret._estimators.multilabel import LabelTree
from leveret._estimators.plan import MOST_ROWS_TUNED
from leveret._spec.columns import Text
from leveret._spec.learners import SVM, BuiltIn, Linear, Network

# With more classes, text goes to a label tree; with more still, so does a table.
_CLASSES_OF_TEXT, _CLASSES_OF_TABLES = 256, 2048
# On a table with so many rows a network is hardly ever worse, and a trial would only cost time.
_ROWS_WITHOUT_DOUBT = 5000
_MEMBERS, _RATE_OF_MEMBERS = 4, 0.35
# Members with one output need only half the usual units.
_UNITS_FOR_ONE_OUTPUT = 64
# Logarithms and noisy grades need smaller steps.
_RATE_FOR_LOGARITHMS, _RATE_FOR_GRADES = 0.15, 0.1
_RECIPES = (Text(2, 4, idf=True), Text(1, (2, 4), idf=True, across_words=True), Text(2, idf=True))
# Noisy labels need more regularisation.
_C_FOR_NOISE = 0.3


class Candidate(NamedTuple):
    kind: type[Loaded]
    learner: BuiltIn | None = None
    text: Text | None = None  # for every column of text
    stand_in: BuiltIn | None = None  # a cheaper learner that takes its place in trials

    def on_trial(self) -> "Candidate":
        return self._replace(learner=self.stand_in or self.learner)

    def estimator(self, found: Description, keywords: dict[str, Any]) -> Loaded:
        """With the user's `keywords`, which win."""
        own: dict[str, Any] = {"learner": self.learner} | keywords
        if self.text and found.texts:
            own["overrides"] = dict.fromkeys(found.texts, self.text) | dict(
                own.get("overrides") or {}
            )
        return self.kind(**own)

    def __str__(self) -> str:
        learner = "LabelTree()" if self.kind is LabelTree else repr(self.learner or Linear())
        return f"{learner} on {self.text!r}" if self.text else learner


def candidates(problem: Problem, found: Description, keywords: dict[str, Any]) -> list[Candidate]:
    """Those that suit the data and the user's `keywords`. An earlier one wins a close call."""
    kind, rows, is_text = ESTIMATORS[problem], found.data.size() or 0, found.features == "texts"
    recipes = _RECIPES if found.texts else (None,)
    if "learner" in keywords:
        return [Candidate(kind)]
    if problem == "ranking":
        # Groups are too few to compare models on. Crossing finds pairs of words sooner.
        is_linear = rows < FEWEST_ROWS or (found.has_prose and keywords.get("shared"))
        return [Candidate(kind, None if is_linear else _network(problem, rows))]
    takes_keywords = keywords.keys() <= LabelTree().get_params(deep=False).keys() - {"time"}
    if found.classes > (_CLASSES_OF_TEXT if is_text else _CLASSES_OF_TABLES) and takes_keywords:
        return [Candidate(LabelTree, None, text) for text in recipes]
    solves = problem in ("classes", "binary", "labels") and "time" not in keywords
    linear = Candidate(kind)
    network = Candidate(kind, _network(problem, rows))
    if is_text:
        if solves:
            listed = [Candidate(kind, SVM(), text) for text in recipes]
            listed.append(Candidate(kind, SVM(_C_FOR_NOISE), recipes[0]))
        else:
            listed = [linear, *(Candidate(kind, None, text) for text in recipes if text)]
        return listed if found.has_prose or found.columns == 1 else [*listed, network]
    if found.features == "raw":
        return [linear, Candidate(kind, SVM())] if solves else [linear]
    is_in_doubt = rows < _ROWS_WITHOUT_DOUBT or "time" in keywords
    listed = [linear, network] if is_in_doubt else [network]
    if found.is_skewed and problem == "number" and "target_scale" not in keywords:
        learner = _network(problem, rows)
        learner.set_params(loss="poisson", learning_rate=_RATE_FOR_LOGARITHMS)
        if is_in_doubt:
            return [*listed, Candidate(kind, learner)]
        # Linear models tell as well whether the effects add or multiply.
        return [
            network._replace(stand_in=Linear()),
            Candidate(kind, learner, None, Linear("poisson")),
        ]
    return listed


def _network(problem: Problem, rows: int) -> Network:
    if rows > MOST_ROWS_TUNED:  # members then gain little, and multiply the memory
        return Network()
    rate = _RATE_FOR_GRADES if problem == "ranking" else _RATE_OF_MEMBERS
    network = Network(learning_rate=rate, n_estimators=_MEMBERS)
    has_one_output = problem in ("binary", "number", "ranking")
    return network.set_params(hidden=_UNITS_FOR_ONE_OUTPUT) if has_one_output else network
