"""Records what the installed leveret offers and trains: `python tests/release/record.py`.

It only adds: new names, arguments, flags, and runs. To accept a deliberate change of a result,
delete its entry first. The first entries are from commit 278df67.
"""

import json
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def extend(name, found, combine=lambda new, old: old):
    path = HERE / name
    known = json.loads(path.read_text()) if path.exists() else {}
    known |= {key: combine(new, known[key]) if key in known else new for key, new in found.items()}
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in known.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def with_additions(new, old):
    import public_names

    return new if public_names.still_serves(old, new) else old


def observe_all(module):
    found = {}
    for run in module.RUNS:
        with tempfile.TemporaryDirectory() as folder:
            found[run] = module.observe(run, Path(folder))
    return found


def main():
    sys.path.append(str(HERE.parent))
    import command_runs
    import estimator_runs
    import public_names

    extend("names.json", public_names.names(), with_additions)
    extend("flags.json", public_names.flags())
    extend("estimators.json", observe_all(estimator_runs), dict.__or__)
    extend("commands.json", observe_all(command_runs), dict.__or__)


if __name__ == "__main__":
    main()
