"""`leveret merge` and `leveret compact`."""

import os

from leveret._cli import console, models
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._core import Drafts, is_stream
from leveret._spec.merging import merged


def merge(given: Given, paths: list[str]) -> int:
    if not paths or "final_regressor" not in given:
        raise UsageError("merge needs models and -f, as in: leveret merge a b -f out")
    target = given["final_regressor"]
    Drafts().reserve(target)  # fails now if writing would fail later
    base = models.load(given["base"]) if "base" in given else None
    model = merged([models.load(path) for path in paths], base)
    model.save(target)
    if "quiet" not in given:
        rows = model.status().rows_learned
        console.say(f"merged {len(paths)} models of {rows} examples into {target}")
    return 0


def compact(given: Given, paths: list[str]) -> int:
    if len(paths) != 1 or "final_regressor" not in given:
        raise UsageError("compact needs one model and -f, as in: leveret compact model -f small")
    target = given["final_regressor"]
    Drafts().reserve(target)  # fails now if writing would fail later
    if os.path.exists(target) and os.path.samefile(paths[0], target):
        raise UsageError(
            f"-f {target} would overwrite the whole model, which alone can go on training"
        )
    models.load(paths[0]).compacted(given.get("max_bytes")).save(target)
    if "quiet" not in given and not is_stream(target):
        console.say(f"wrote {os.path.getsize(target):,} bytes to {target}")
    return 0
