"""Who solves the sub-problems: a learner each, or one learner on prefixed features."""

import os
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from leveret._oracles.black_box import Answer, BlackBox, Recipe
from leveret._oracles.matrices import cut, is_dense, prefixed, take
from leveret._oracles.problems import Key, Lesson, Problem

Task = TypeVar("Task")
Result = TypeVar("Result")

# Prefixed features that would fill more cells than this are sparse, or come in several parts.
_MOST_DENSE_CELLS = 1 << 25


def in_parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int | None
) -> list[Result]:
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        threads = len(usable(0)) if usable else os.cpu_count() or 1
    if min(threads, len(tasks)) <= 1:
        return [work(task) for task in tasks]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)


class Separate:
    """A learner for each sub-problem and member."""

    def __init__(self, recipe: Recipe, members: int, seed: int) -> None:
        self.recipe, self.members, self._seed = recipe, members, seed
        self.boxes: dict[tuple[Key, int], BlackBox] = {}

    def learn(self, matrix: Any, lesson: Lesson, threads: int | None, *, incremental: bool) -> None:
        tasks = self._tasks(lesson.keys)
        # All are checked before any learns, so that a refusal changes nothing.
        if not self.recipe.weighs(incremental=incremental) and not all(
            self.boxes[task].is_uniform(lesson.problem(*task).weights) for task in tasks
        ):
            raise self.recipe.refusal_of_weights(incremental=incremental)

        def solve(task: tuple[Key, int]) -> None:
            rows, targets, weights = lesson.problem(*task)
            self.boxes[task].learn(take(matrix, rows), targets, weights, incremental=incremental)

        in_parallel(solve, tasks, threads)

    def answer(
        self, matrix: Any, keys: list[Key], kind: Answer, threads: int | None
    ) -> NDArray[np.float64]:
        """Per row and sub-problem, the sum of the members' answers."""

        def total(key: Key) -> Any:
            return sum(self.boxes[key, at].answer(matrix, kind) for at in range(self.members))

        return np.array(in_parallel(total, keys, threads)).reshape(len(keys), matrix.shape[0]).T

    def _tasks(self, keys: list[Key]) -> list[tuple[Key, int]]:
        tasks = list(product(keys, range(self.members)))
        for task in tasks:
            if task not in self.boxes:
                # By name, so that a class that joins does not change the others' seeds.
                seed = zlib.crc32(repr((self._seed, task)).encode()) >> 1
                self.boxes[task] = BlackBox(self.recipe, seed)
        return tasks


class Single(Separate):
    """A learner for each member, to which each sub-problem is a block of columns."""

    _keys: list[Key] | None = None
    _dense = False

    def learn(self, matrix: Any, lesson: Lesson, threads: int | None, *, incremental: bool) -> None:
        keys = lesson.keys
        if self._keys not in (None, keys):
            raise ValueError(
                "a class cannot join under one_classifier=True, since the learner's columns are "
                "fixed; give all classes as classes="
            )
        if not keys:
            return
        tasks = self._tasks([()])
        if not self.recipe.weighs(incremental=incremental) and not all(
            self.boxes[task].is_uniform(self._merged(lesson, task[1])[0].weights) for task in tasks
        ):
            raise self.recipe.refusal_of_weights(incremental=incremental)
        width = len(keys) * matrix.shape[1]
        if self._keys is None:
            cells = matrix.shape[0] * len(keys) * width
            self._keys, self._dense = keys, is_dense(matrix) and cells <= _MOST_DENSE_CELLS

        def solve(task: tuple[Key, int]) -> None:
            (rows, targets, weights), blocks = self._merged(lesson, task[1])
            step = max(1, _MOST_DENSE_CELLS // width if incremental and self._dense else len(rows))
            for part in (slice(start, start + step) for start in range(0, len(rows), step)):
                spread = prefixed(matrix, rows[part], blocks[part], len(keys), dense=self._dense)
                self.boxes[task].learn(
                    spread, targets[part], weights[part], incremental=incremental
                )

        in_parallel(solve, tasks, threads)

    def answer(
        self, matrix: Any, keys: list[Key], kind: Answer, threads: int | None
    ) -> NDArray[np.float64]:
        count, width = matrix.shape
        totals = np.zeros((count, len(keys)))
        if not keys:
            return totals
        filled = count * width if is_dense(matrix) else matrix.nnz
        per_row = len(keys) * (len(keys) * width if self._dense else filled // count + 1)
        step = max(1, _MOST_DENSE_CELLS // 4 // per_row)
        for start in range(0, count, step):
            part = cut(matrix, start, start + step)
            rows, blocks = np.divmod(np.arange(part.shape[0] * len(keys)), len(keys))
            spread = prefixed(part, rows, blocks, len(keys), dense=self._dense)
            answers = super().answer(spread, [()], kind, threads)
            totals[start : start + step] = answers.reshape(-1, len(keys))
        return totals

    @staticmethod
    def _merged(lesson: Lesson, member: int) -> tuple[Problem, NDArray[np.int64]]:
        """All sub-problems as one, an example at a time, and the block of each row."""
        problems = [lesson.problem(key, member) for key in lesson.keys]
        blocks = np.repeat(np.arange(len(problems)), [len(problem.rows) for problem in problems])
        rows, targets, weights = map(np.concatenate, zip(*problems, strict=True))
        order = rows.argsort(kind="stable")
        return Problem(rows[order], targets[order], weights[order]), blocks[order]
