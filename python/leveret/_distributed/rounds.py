"""One round: the model goes down a tree of workers, and their increments come up it, merged."""

from leveret._distributed import tasks
from leveret._distributed.engine import Engine, Reference
from leveret._distributed.shards import Shard
from leveret._distributed.tasks import Labels, Packed, Result

# No task sends to more others, or receives from more, however many workers there are.
BRANCHES = 4


def start_round(
    engine: Engine, model: Packed, labels: Labels, passes_before: int, shards: list[Shard]
) -> Reference[Result]:
    """The merged model, once every shard has been learned."""
    bases = _copies(engine, engine.put(model), len(shards))
    parts = [
        engine.submit(tasks.learn, base, labels, passes_before, shard.span, *shard.blocks)
        for base, shard in zip(bases, shards, strict=True)
    ]
    while len(parts) > BRANCHES:
        # The copy that a branch's first worker has already.
        bases = bases[::BRANCHES]
        branches = [parts[at : at + BRANCHES] for at in range(0, len(parts), BRANCHES)]
        parts = [
            engine.submit(tasks.combine, base, False, *branch) if branch[1:] else branch[0]
            for base, branch in zip(bases, branches, strict=True)
        ]
    return engine.submit(tasks.combine, bases[0], True, *parts)


def _copies(engine: Engine, model: Reference[Packed], count: int) -> list[Reference[Packed]]:
    if count <= BRANCHES:
        return [model] * count
    sources = _copies(engine, model, -(-count // BRANCHES))
    relayed = [engine.submit(tasks.relay, source) for source in sources]
    return [relayed[worker // BRANCHES] for worker in range(count)]
