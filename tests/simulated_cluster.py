"""The engine of distributed training in one process, with a node per worker. It counts bytes."""

import pickle
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count

from leveret._distributed import tasks
from leveret._distributed.engine import Block
from leveret._distributed.job import Job
from leveret._distributed.schedule import Schedule
from leveret._distributed.supply import pick_rows

DRIVER = "driver"


@dataclass
class Stored:
    value: object
    owner: object = None  # None for rows, which are not counted
    size: int = 0
    copies: set = field(default_factory=set)


class Cluster:
    """A value goes from its owner to each node that needs it, once. Tasks are placed as on Ray."""

    def __init__(self, blocks, workers):
        self._blocks, self._workers, self._turns = blocks, workers, defaultdict(count)
        self.rounds = []  # the spans that were learned side by side
        self.traffic = []  # by round, the bytes into and out of each node

    def fit(self, model, y, every=None, weights=None, warm_start=False, checkpoint=None):
        job = Job(self, model, tasks.Labels(y, weights), Schedule(self._workers, every))
        job.run(warm_start=warm_start, checkpoint=checkpoint)
        return model

    def blocks(self):
        for block in self._blocks:
            if len(block):
                yield Block(Stored(block), len(block), block.nbytes)

    def count(self):
        return sum(map(len, self._blocks))

    def split(self, task, count, *arguments):
        results = self.ask(task, *arguments)
        assert len(results) == count > 1
        return [Stored(each) for each in results]

    def submit(self, task, *arguments):
        if task is pick_rows:
            return Stored(self.ask(task, *arguments))
        if task is tasks.begin:
            self._start_round()
        if task in (tasks.begin, tasks.learn):
            span = next(each for each in arguments if isinstance(each, tasks.Span))
            self.rounds[-1].append((span.first_row, span.first_row + sum(map(len, span.ranges))))
        node = next(self._turns[task]) % self._workers
        if task is tasks.combine:
            at_hand = Counter()
            for each in arguments:
                if isinstance(each, Stored):
                    at_hand.update(dict.fromkeys({each.owner, *each.copies} - {DRIVER}, each.size))
            node = max(sorted(at_hand), key=at_hand.get)
        return self._store(task(*(self._fetch(each, node) for each in arguments)), node)

    def ask(self, task, *arguments):
        return task(*(each.value if isinstance(each, Stored) else each for each in arguments))

    def put(self, value):
        self._start_round()
        return self._store(value, DRIVER)

    def get(self, reference):
        return self._fetch(reference, DRIVER)

    def _start_round(self):
        self._turns.clear()
        self.rounds.append([])
        self.traffic.append(Counter())

    def _store(self, value, node):
        buffers = []
        size = len(pickle.dumps(value, 5, buffer_callback=buffers.append))
        return Stored(value, node, size + sum(each.raw().nbytes for each in buffers))

    def _fetch(self, stored, node):
        if not isinstance(stored, Stored):
            return stored
        if stored.owner not in (None, node) and node not in stored.copies:
            stored.copies.add(node)
            self.traffic[-1].update({stored.owner: stored.size, node: stored.size})
        return stored.value
