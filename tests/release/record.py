"""Records what the installed leveret offers and trains: `python tests/release/record.py`.

It only adds: new names, arguments, flags, and snapshots. To accept a deliberate change, delete its
entry first.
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


def main():
    sys.path.append(str(HERE.parent))
    import public_names
    import snapshots

    extend("names.json", public_names.names(), with_additions)
    extend("flags.json", public_names.flags())
    with tempfile.TemporaryDirectory() as folder:
        scores = {run: snapshots.raw_scores(run, Path(folder)) for run in snapshots.RUNS}
    extend("snapshots.json", scores)


if __name__ == "__main__":
    main()
