"""A model file that also says how far its job has come."""

import json
from pathlib import Path
from typing import NamedTuple

from leveret._distributed.tasks import Labels, Packed, unpack
from leveret._estimators.arguments import decode, encode
from leveret._estimators.base import Estimator, backend_of
from leveret._estimators.loading import load
from leveret._estimators.trained import encoded

# A resumed job may have more or fewer passes. If it has another order, the digest shows that.
_MAY_CHANGE = ("passes", "shuffle")


class Progress(NamedTuple):
    passes: int = 0  # completed
    row: int = 0  # the next row of the current pass
    learned: int = 0  # over all passes
    digest: int | None = None  # of the first rows of the present pass


class Checkpoint:
    def __init__(self, path: Path, model: Estimator, labels: Labels) -> None:
        asked = encoded(model.get_params(deep=False)) | labels._asdict()
        self._path = path
        self._asked = json.loads(json.dumps({"estimator": type(model).__name__} | asked))

    def read(self) -> tuple[Estimator, Progress] | None:
        """`None` if there is no file, or if its job finished."""
        if not self._path.exists():
            return None
        backend = backend_of(model := load(self._path))
        if not (job := backend.notes.job):
            raise ValueError(f"{self._path} is a model, but no checkpoint; give another path")
        if job["progress"] is None:
            return None
        for name, value in job["asked"].items():
            # Decoding fills in the settings that were added after the file was written.
            if name not in _MAY_CHANGE and self._asked.get(name) != encode(decode(value)):
                raise ValueError(
                    f"{self._path} is the checkpoint of a job with another {name}; "
                    "delete it, or give another path"
                )
        backend.note(job=None)
        return model, Progress(**job["progress"])

    def write(self, packed: Packed, progress: Progress | None) -> None:
        """Without `progress`, the job has ended."""
        job = {"asked": self._asked, "progress": progress and progress._asdict()}
        backend_of(model := unpack(packed)).note(job=job)
        model.save(self._path)
