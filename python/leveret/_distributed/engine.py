"""What training in rounds needs from a cluster."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

Value = TypeVar("Value", covariant=True)


class Reference(Protocol[Value]):
    """A reference to a value in the cluster. A task that is passed one receives the value."""


class Block(NamedTuple):
    """Some adjacent rows of a dataset, at least one, as a table or a data frame."""

    reference: Reference[object]
    rows: int
    nbytes: int


Blocks: TypeAlias = Generator[Block, None, None]


class LostError(Exception):
    """Data was lost with its node. Reading the dataset again may recover it."""


class Engine(Protocol):
    def blocks(self) -> Blocks:
        """Read the dataset once, in its order."""

    def count(self) -> int:
        """The number of rows in the dataset. Finding it may take a reading."""

    def submit(self, task: Callable[..., Value], *arguments: Any) -> Reference[Value]:
        """Start a task on a worker, once its arguments exist."""

    def split(
        self, task: Callable[..., Sequence[object]], count: int, *arguments: Any
    ) -> list[Reference[Any]]:
        """Like `submit`, for a task with `count` results, two or more, that are used apart."""

    def ask(self, task: Callable[..., Value], *arguments: Any) -> Value:
        """Run a quick task without reserving a CPU, and wait for its result."""

    def put(self, value: object) -> Reference[Any]:
        """Share a value that outlives any worker."""

    def get(self, reference: Reference[Value]) -> Value: ...
