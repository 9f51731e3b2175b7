"""The public classes' examples run. Doctest passes over them, as their module is `leveret`."""

import doctest

import pytest

import leveret as lv

PUBLIC = {name: getattr(lv, name) for name in lv.__all__}
CLASSES = [
    kind for kind in PUBLIC.values() if isinstance(kind, type) and not issubclass(kind, Exception)
]


@pytest.mark.parametrize("kind", CLASSES)
def test_a_public_class_has_an_example_that_runs(kind):
    examples = doctest.DocTestParser().get_doctest(kind.__doc__, dict(PUBLIC), kind.__name__, "", 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted and not outcome.failed
