"""What training in rounds needs from a cluster."""

from collections.abc import Callable, Generator
from typing import Any, Protocol, TypeAlias, TypeVar

Value = TypeVar("Value", covariant=True)


class Reference(Protocol[Value]):
    """A reference to a value in the cluster. A task that is passed one receives the value."""


Blocks: TypeAlias = Generator[tuple[Reference[object], int], None, None]


class LostError(Exception):
    """Data was lost with its node. Reading the dataset again may recover it."""


class Engine(Protocol):
    def blocks(self) -> Blocks:
        """Read the dataset once, in its order: tables or data frames, with their lengths."""

    def submit(self, task: Callable[..., Value], *arguments: Any) -> Reference[Value]:
        """Start a task on a worker, once its arguments exist."""

    def ask(self, task: Callable[..., Value], *arguments: Any) -> Value:
        """Run a quick task without reserving a CPU, and wait for its result."""

    def put(self, value: object) -> Reference[Any]:
        """Share a value that outlives any worker."""

    def get(self, reference: Reference[Value]) -> Value: ...
