"""`leveret compact`."""

import os

from leveret._cli import console, models, outputs
from leveret._cli.console import UsageError
from leveret._cli.flags import Given


def compact(given: Given, paths: list[str]) -> int:
    if len(paths) != 1 or "final_regressor" not in given:
        raise UsageError("compact needs one model and -f, as in: leveret compact model -f small")
    target = given["final_regressor"]
    outputs.require_writable(target)
    if os.path.exists(target) and os.path.samefile(paths[0], target):
        raise UsageError(
            f"-f {target} would overwrite the whole model, which alone can go on training"
        )
    models.load(paths[0]).compacted(given.get("max_bytes")).save(target)
    if "quiet" not in given and not outputs.is_stream(target):
        console.say(f"wrote {os.path.getsize(target):,} bytes to {target}")
    return 0
