"""What training in rounds needs from a cluster."""

from collections.abc import Callable, Generator
from typing import Any, Protocol, TypeAlias, TypeVar

Value = TypeVar("Value", covariant=True)


class Reference(Protocol[Value]):
    """To a value somewhere in the cluster. A task that is given one gets the value."""


Blocks: TypeAlias = Generator[tuple[Reference[object], int], None, None]


class LostError(Exception):
    """Something went down with its node. Reading the rows again may bring it back."""


class Engine(Protocol):
    def blocks(self) -> Blocks:
        """Read the dataset once, in its order: tables or data frames, with their lengths."""

    def submit(self, task: Callable[..., Value], *arguments: Any) -> Reference[Value]:
        """Start a task on a worker, once its arguments exist."""

    def ask(self, task: Callable[..., Value], *arguments: Any) -> Value:
        """The answer of a task so light that it need not wait for a worker."""

    def put(self, value: object) -> Reference[Any]:
        """Share a value that outlives any worker."""

    def get(self, reference: Reference[Value]) -> Value: ...
