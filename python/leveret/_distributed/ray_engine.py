"""Ray as the engine.

Workers are tasks, not actors: a task gives its CPUs back when it ends, so it can reserve them
without starving the tasks that read the data.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import ray
import ray.data
from ray import exceptions

from leveret._distributed import tasks
from leveret._distributed.engine import Block, Blocks, LostError, Reference, Value
from leveret._spec.warnings import warn

_ATTEMPTS = 3
_SECONDS_FOR_A_CPU = 60.0
# Ray's errors for the loss of a node have no common base below RayError.
_LOSSES = (exceptions.ObjectLostError, exceptions.NodeDiedError, exceptions.LocalRayletDiedError)


@ray.remote(max_retries=_ATTEMPTS - 1)  # type: ignore[untyped-decorator]
def _run(task: Callable[..., Value], *arguments: object) -> Value:
    return task(*arguments)


def reservation(threads: int | None) -> float:
    """The CPUs to reserve for a worker: its threads, but no more than the largest node has."""
    wanted = max(1, threads or 1)
    nodes = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    return float(min(wanted, max(nodes, default=0) or wanted))


class RayEngine:
    def __init__(self, dataset: ray.data.Dataset, threads: int | None) -> None:
        self._dataset, self._threads = dataset, threads
        self._probe: ray.ObjectRef | None = None
        self._cpus = 0.0

    def blocks(self) -> Blocks:
        context = self._dataset.context
        # Groups, checkpoints and repeatable runs need a fixed order. That can turn off Ray Data's
        # own recovery, so the job recovers by itself: see `LostError`.
        with (
            _setting(context.execution_options, "preserve_order", True),
            # With a bounded buffer, a blocked reading task would hold a CPU that a worker needs.
            _setting(context, "_max_num_blocks_in_streaming_gen_buffer", None),
            # Reading waits while a round is learned, which Ray Data would take for a hang.
            _setting(context, "execution_no_progress_timeout_s", -1),
            _translated_errors(),
        ):
            for bundle in self._dataset.iter_internal_ref_bundles():
                for block, about in zip(bundle.block_refs, bundle.metadata, strict=True):
                    if about.num_rows:
                        yield Block(block, about.num_rows, about.size_bytes or 0)

    def count(self) -> int:
        with _translated_errors():
            return int(self._dataset.count())

    def submit(self, task: Callable[..., Value], *arguments: Any) -> Reference[Value]:
        return cast(Reference[Value], self._start(task, 1, arguments))

    def split(
        self, task: Callable[..., Sequence[object]], count: int, *arguments: Any
    ) -> list[Reference[Any]]:
        return list(self._start(task, count, arguments))

    def ask(self, task: Callable[..., Value], *arguments: Any) -> Value:
        return self.get(cast(Reference[Value], _run.options(num_cpus=0).remote(task, *arguments)))

    def put(self, value: object) -> Reference[Any]:
        return cast(Reference[Any], ray.put(value))

    def get(self, reference: Reference[Value]) -> Value:
        with _translated_errors():
            return cast(Value, ray.get(reference))

    def _start(self, task: Callable[..., object], results: int, arguments: Sequence[object]) -> Any:
        # By default, Ray takes a task to where most of its input is.
        place = "SPREAD" if task in (tasks.learn, tasks.relay) else "DEFAULT"
        run = _run.options(
            num_cpus=self._reserved(),
            num_returns=results,
            scheduling_strategy=place,
            name=task.__name__,
        )
        return run.remote(task, *arguments)

    def _reserved(self) -> float:
        """The CPUs to reserve per task: 0 while others, such as actors, hold them all."""
        if not self._cpus:
            first, wanted = self._probe is None, reservation(self._threads)
            self._probe = self._probe or _run.options(num_cpus=wanted).remote(int)
            if ray.wait([self._probe], timeout=_SECONDS_FOR_A_CPU if first else 0)[0]:
                self._cpus = wanted
            elif first:
                warn("no CPU of the cluster is free, so the workers reserve none until one is")
        return self._cpus


@contextmanager
def _setting(owner: object, name: str, value: object) -> Iterator[None]:
    """Changes a setting for a while, if this release of Ray has it."""
    if not hasattr(owner, name):
        yield
        return
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def _translated_errors() -> Iterator[None]:
    """Translates the failures that remain after Ray's own retries."""
    try:
        yield
    except exceptions.RayError as error:
        cause = error
        while isinstance(cause, exceptions.RayTaskError) and cause.cause is not cause:
            cause = cause.cause
        if isinstance(cause, exceptions.WorkerCrashedError | exceptions.OutOfMemoryError):
            raise RuntimeError(
                f"{_ATTEMPTS} workers died on the same rows; the model has what earlier rounds "
                "learned"
            ) from error
        if isinstance(cause, _LOSSES):
            raise LostError from error
        raise
