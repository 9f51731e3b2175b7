"""The learners of the sub-problems: one for each, or one for all on prefixed features."""

import os
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from leveret._backends.blackbox.matrices import cut, is_dense, prefixed, take
from leveret._backends.blackbox.members import Answer, Member, Template
from leveret._backends.blackbox.problems import Key, Problem, Problems
from leveret._data.arrays import FeatureMatrix, Floats

Task = tuple[Key, int]  # a sub-problem, and the number of a Costing member
Item = TypeVar("Item")
Result = TypeVar("Result")

# Prefixed features that would fill more cells than this are sparse, or come in several parts.
_MOST_DENSE_CELLS = 1 << 25


def _in_parallel(
    work: Callable[[Item], Result], tasks: Sequence[Item], threads: int | None
) -> list[Result]:
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        threads = len(usable(0)) if usable else os.cpu_count() or 1
    if min(threads, len(tasks)) <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))


@dataclass
class Ensemble:
    """A learner for each sub-problem and member."""

    template: Template
    size: int  # the members per sub-problem
    seed: int
    members: dict[Task, Member] = field(default_factory=dict)
    # For `PrefixedEnsemble`: the order of the blocks, and whether the learner gets a dense matrix.
    blocks: list[Key] | None = None
    dense: bool = False

    def learn(
        self, matrix: FeatureMatrix, problems: Problems, threads: int | None, *, incremental: bool
    ) -> None:
        tasks = self._tasks(problems.keys)
        self._check_weights(tasks, lambda task: problems.problem(*task), incremental)

        def solve(task: Task) -> None:
            rows, targets, weights = problems.problem(*task)
            self.members[task].learn(take(matrix, rows), targets, weights, incremental=incremental)

        _in_parallel(solve, tasks, threads)

    def answer(
        self, matrix: FeatureMatrix, keys: list[Key], kind: Answer, threads: int | None
    ) -> Floats:
        """Per row and sub-problem, the sum of the members' answers."""

        def total(key: Key) -> Floats | int:
            return sum(self.members[key, at].answer(matrix, kind) for at in range(self.size))

        return np.array(_in_parallel(total, keys, threads)).reshape(len(keys), matrix.shape[0]).T

    def _check_weights(
        self, tasks: list[Task], problem_of: Callable[[Task], Problem], incremental: bool
    ) -> None:
        """Done before any member learns, so that a refusal leaves the model as it was."""
        for task in () if self.template.weighs(incremental=incremental) else tasks:
            if not self.members[task].is_uniform(problem_of(task).weights):
                raise self.template.refusal_of_weights(incremental=incremental)

    def _tasks(self, keys: list[Key]) -> list[Task]:
        tasks = list(product(keys, range(self.size)))
        for task in tasks:
            if task not in self.members:
                # Seeded by the classes' names, so that a new class changes no other seed.
                seed = zlib.crc32(repr((self.seed, task)).encode()) >> 1
                self.members[task] = Member(self.template, seed)
        return tasks


class PrefixedEnsemble(Ensemble):
    """The one-classifier trick: each sub-problem is a block of one learner's columns."""

    def learn(
        self, matrix: FeatureMatrix, problems: Problems, threads: int | None, *, incremental: bool
    ) -> None:
        keys = problems.keys
        if self.blocks not in (None, keys):
            raise ValueError(
                "a class cannot join under one_classifier=True, since the learner's columns are "
                "fixed; give all classes as classes="
            )
        if not keys:
            return
        tasks = self._tasks([()])
        self._check_weights(tasks, lambda task: self._merged(problems, task[1])[0], incremental)
        width = len(keys) * matrix.shape[1]
        if self.blocks is None:
            cells = matrix.shape[0] * len(keys) * width
            self.blocks, self.dense = keys, is_dense(matrix) and cells <= _MOST_DENSE_CELLS

        def solve(task: Task) -> None:
            (rows, targets, weights), blocks = self._merged(problems, task[1])
            step = max(1, _MOST_DENSE_CELLS // width if incremental and self.dense else len(rows))
            for part in (slice(start, start + step) for start in range(0, len(rows), step)):
                spread = prefixed(matrix, rows[part], blocks[part], len(keys), dense=self.dense)
                self.members[task].learn(
                    spread, targets[part], weights[part], incremental=incremental
                )

        _in_parallel(solve, tasks, threads)

    def answer(
        self, matrix: FeatureMatrix, keys: list[Key], kind: Answer, threads: int | None
    ) -> Floats:
        count, width = matrix.shape
        totals = np.zeros((count, len(keys)))
        if not keys:
            return totals
        filled = count * width if is_dense(matrix) else matrix.nnz
        per_row = len(keys) * (len(keys) * width if self.dense else filled // count + 1)
        step = max(1, _MOST_DENSE_CELLS // 4 // per_row)
        for start in range(0, count, step):
            part = cut(matrix, start, start + step)
            rows, blocks = np.divmod(np.arange(part.shape[0] * len(keys)), len(keys))
            spread = prefixed(part, rows, blocks, len(keys), dense=self.dense)
            answers = super().answer(spread, [()], kind, threads)
            totals[start : start + step] = answers.reshape(-1, len(keys))
        return totals

    @staticmethod
    def _merged(problems: Problems, member: int) -> tuple[Problem, NDArray[np.int64]]:
        """All sub-problems as one, ordered by example, and each row's block."""
        parts = [problems.problem(key, member) for key in problems.keys]
        blocks = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
        rows, targets, weights = map(np.concatenate, zip(*parts, strict=True))
        order = rows.argsort(kind="stable")
        return Problem(rows[order], targets[order], weights[order]), blocks[order]
