"""Every public object has a whole numpydoc docstring, and its examples run."""

import ast
import dataclasses
import doctest
import inspect
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import leveret as lv
from leveret.vw import Example

MODULES = ("leveret", "leveret.plot", "leveret.ray", "leveret.vw")
PUBLIC = {name: getattr(lv, name) for name in lv.__all__}
CLASSES = [
    kind for kind in PUBLIC.values() if isinstance(kind, type) and not issubclass(kind, Exception)
]
ESTIMATORS = [kind for kind in CLASSES if hasattr(kind, "fit")]

COSTS = {lv.CostSensitiveOneAgainstAll, lv.WeightedAllPairs}
LABELS = {lv.MultiLabel, lv.LabelTree}
RANKERS = {lv.Ranker, lv.CandidateRanker}
# The estimators for which a name means something else. Each set shares a text, and so do the rest.
OWN_MEANING = {
    "learner": [*({kind} for kind in COSTS), {lv.Regressor}, {lv.LabelTree}, RANKERS],
    "classes": [COSTS, LABELS],
    "classes_": [LABELS],
    "decision": [{lv.CostSensitiveOneAgainstAll}],
    "passes": [{lv.LabelTree}],
    "threshold": [LABELS],
    "time": [RANKERS | {lv.LabelTree}],
}


def public_objects(module_name):
    """A module's classes and functions, and the methods and properties of those classes."""
    module = pytest.importorskip(module_name, exc_type=ImportError)
    found = {name: getattr(module, name) for name in module.__all__}
    if module_name == "leveret.vw":
        found["Example"] = Example  # which a Workspace returns
    found = {name: own for name, own in found.items() if callable(own)}
    for owner, kind in list(found.items()):
        for name, member in inspect.getmembers(kind) if isinstance(kind, type) else ():
            if name[0] != "_" and (inspect.isroutine(member) or isinstance(member, property)):
                found[f"{owner}.{name}"] = member
    # An inherited member is checked once, and Python's own, such as `add_note`, not at all.
    names = {own: name for name, own in found.items() if not inspect.ismethoddescriptor(own)}
    return {name: own for own, name in names.items()}


def parsed(thing):
    return NumpyDocString(inspect.cleandoc(thing.__doc__))


def parameters_of(thing):
    """The defaults by name, with stars as numpydoc writes them."""
    if not inspect.isfunction(thing.__init__ if isinstance(thing, type) else thing):
        return {}  # a property, or an error with Python's own constructor
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    listed = inspect.signature(thing).parameters.values()
    return {stars.get(own.kind, "") + own.name: own.default for own in listed if own.name != "self"}


def faults(thing):
    """What is wrong with an object's docstring."""
    if not thing.__doc__:
        yield "it has no docstring"
        return
    doc, section, expected = parsed(thing), "Parameters", parameters_of(thing)
    if len(doc["Summary"]) != 1 or not doc["Summary"][0].endswith("."):
        yield "its summary is not one line that ends in a full stop"
    if {"Args:", "Attributes:", "Raises:", "Returns:"} & set(thing.__doc__.split()):
        yield "it has a Google-style section"
    if any(line.startswith(">>>") for line in doc["Extended Summary"]):
        yield "it has an example outside Examples"
    if thing is lv.Evaluation:  # users read its fields, and never construct it
        section, fields = "Attributes", dataclasses.fields(thing)
        expected = {own.name: own.default for own in fields if own.name[0] != "_"}
    if (names := [entry.name.replace("\\", "") for entry in doc[section]]) != list(expected):
        yield f"{section} lists {names}, and not {list(expected)}"
    for name, kind, description in (*doc["Parameters"], *doc["Attributes"]):
        if not description or not (kind or "*" in name):
            yield f"{name} lacks a type or a description"
        with suppress(SyntaxError, ValueError, KeyError):  # it states no default, or one in words
            if ast.literal_eval(kind.partition(", default ")[2]) != expected[name]:
                yield f"the default of {name} is {expected[name]!r}"
    if inspect.isroutine(thing):
        has_value = inspect.signature(thing).return_annotation not in (None, "None")
        if has_value != bool(doc["Returns"]):
            yield "it lacks Returns" if has_value else "it has Returns, but returns nothing"


def differing_entries(kinds):
    """The arguments and attributes that these classes describe in more than one way."""
    texts = defaultdict(set)
    for kind in kinds:
        doc = parsed(kind)
        for name, own_type, description in (*doc["Parameters"], *doc["Attributes"]):
            meaning = tuple(kind in group for group in OWN_MEANING.get(name, ()))
            texts[name, meaning].add((own_type, " ".join(description)))
    return {name: own for (name, _), own in texts.items() if len(own) > 1}


def run_examples(thing, name):
    examples = doctest.DocTestParser().get_doctest(thing.__doc__, {}, name, "", 0)
    return doctest.DocTestRunner().run(examples)


@pytest.mark.parametrize("module", MODULES)
def test_public_docstrings_are_complete(module):
    found = public_objects(module)
    assert found
    assert [f"{name}: {fault}" for name, own in found.items() for fault in faults(own)] == []


def test_docstrings_are_whole_in_the_source():
    """An editor reads the source, and so misses whatever is added at run time."""
    written = {
        ast.get_docstring(node)
        for path in Path(lv.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
    }
    found = public_objects("leveret")
    assert [name for name, own in found.items() if inspect.getdoc(own) not in written] == []


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_lists_its_fitted_attributes(kind):
    fitted = [name for name in dir(kind) if name.endswith("_") and not name.startswith("_")]
    assert sorted(entry.name for entry in parsed(kind)["Attributes"]) == fitted


def test_estimators_describe_what_they_share_in_the_same_words():
    assert differing_entries(ESTIMATORS) == {}


@pytest.mark.parametrize("kind", CLASSES)
def test_a_public_class_has_an_example_that_runs(kind):
    """Doctest passes over these classes, as their module is `leveret`."""
    outcome = run_examples(kind, kind.__name__)
    assert outcome.attempted and not outcome.failed


def test_the_examples_of_methods_functions_and_errors_run():
    others = {name: own for name, own in public_objects("leveret").items() if own not in CLASSES}
    assert [name for name, own in others.items() if run_examples(own, name).failed] == []


WHOLE = """Scale a number.

Parameters
----------
x : float
    The number.
factor : int, default 2
    What to multiply it by.

Returns
-------
float
    The product.
"""


@pytest.mark.parametrize(
    ("docstring", "fault"),
    [
        (WHOLE, None),
        (None, "no docstring"),
        (WHOLE.replace("a number.", "a number"), "summary"),
        (WHOLE.replace("x : float\n    The number.\n", ""), "Parameters lists ['factor']"),
        (WHOLE.replace("x :", "factor :").replace("factor : int", "x : int"), "['factor', 'x']"),
        (WHOLE.replace("x : float", "x"), "x lacks a type"),
        (WHOLE.replace("    The number.\n", ""), "x lacks a type or a description"),
        (WHOLE.replace("default 2", "default 3"), "the default of factor is 2"),
        (WHOLE.partition("Returns")[0], "lacks Returns"),
        (WHOLE.replace("Parameters\n----------", "Args:"), "Google-style"),
        (WHOLE.replace("Parameters", ">>> scale(1)\n\nParameters"), "outside Examples"),
    ],
    ids=lambda value: "" if value and "\n" in value else value,
)
def test_the_lint_finds_each_fault(docstring, fault):
    def scale(x, factor=2) -> float: ...

    scale.__doc__ = docstring
    found = "; ".join(faults(scale))
    assert fault in found if fault else not found


def test_the_lint_finds_a_shared_argument_that_was_reworded():
    class Reworded:
        __doc__ = lv.OneAgainstAll.__doc__.replace("Columns to leave out", "Columns to drop")

    assert list(differing_entries([*ESTIMATORS, Reworded])) == ["exclude"]
