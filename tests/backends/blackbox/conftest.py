import pytest
from toy_learners import Spy


@pytest.fixture
def calls():
    Spy.calls.clear()
    return Spy.calls
