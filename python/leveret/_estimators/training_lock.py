"""Training calls on one estimator take turns."""

import os
import threading

_SECONDS_PER_WAIT = 0.1


class TrainingLock:
    """A lock that raises where waiting would be a deadlock: on re-entry, and after a fork."""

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
            # An endless wait would miss a Ctrl-C that the system hands to another thread.
            while not self._lock.acquire(timeout=_SECONDS_PER_WAIT):
                pass
        self._holder = me

    def __exit__(self, *_: object) -> None:
        self._holder = os.getpid(), 0
        self._lock.release()
