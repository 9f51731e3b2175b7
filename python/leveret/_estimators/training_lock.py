"""Training calls on one estimator take turns."""

import os
import threading
from types import TracebackType


class TrainingLock:
    """A lock that refuses, rather than waits, where its holder cannot come back."""

    def __init__(self) -> None:
        self._lock, self._holder = threading.Lock(), (0, 0)

    def __enter__(self) -> None:
        me = os.getpid(), threading.get_ident()
        if not self._lock.acquire(blocking=False):
            if self._holder == me:
                raise RuntimeError(
                    "the model is in use by the training call that runs this code; call "
                    "partial_fit once per batch instead"
                )
            if self._holder[0] not in (0, me[0]):
                raise RuntimeError(
                    "this process was forked while another thread trained the model; fork between "
                    "training calls, or load a saved model"
                )
            self._lock.acquire()
        self._holder = me

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        self._holder = os.getpid(), 0
        self._lock.release()
