"""`leveret merge`."""

from leveret._cli import console, models, outputs
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._spec.merging import merged


def merge(given: Given, paths: list[str]) -> int:
    if not paths or "final_regressor" not in given:
        raise UsageError("merge needs models and -f, as in: leveret merge a b -f out")
    target = given["final_regressor"]
    outputs.require_writable(target)
    base = models.load(given["base"]) if "base" in given else None
    model = merged([models.load(path) for path in paths], base)
    model.save(target)
    if "quiet" not in given:
        console.say(
            f"merged {len(paths)} models of {model.status().rows_learned} examples into {target}"
        )
    return 0
