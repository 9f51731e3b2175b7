"""Threads, Ctrl-C and forks."""

import itertools
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from estimator_support import FEATURES, orchard, state

import leveret as lv

TABLE = orchard(2000)


def trained(**keywords):
    return lv.OneAgainstAll(features=FEATURES, **keywords).partial_fit(TABLE, "fruit")


def test_predictions_beside_training_come_from_a_model_between_two_calls():
    rows, steps = TABLE[:20], [(TABLE[:50], [f"a{-step}"] * 50) for step in range(30)]

    def answers(model):
        return model.decision_function(rows).tobytes(), tuple(model.predict(rows))

    alone, model, done = trained(), trained(), threading.Event()
    stages = [answers(alone), *(answers(alone.partial_fit(*step)) for step in steps)]

    def keep_predicting():
        seen = {answers(model)}
        while not done.is_set():
            seen.add(answers(model))
        return seen

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(keep_predicting) for _ in range(4)]
        try:
            for step in steps:
                model.partial_fit(*step)
        finally:
            done.set()
    for part in (0, 1):
        seen = {found[part] for reader in readers for found in reader.result()}
        assert seen <= {stage[part] for stage in stages}
    assert state(model) == state(alone)


def test_training_from_several_threads_takes_turns():
    model, alone = lv.OneAgainstAll(features=FEATURES), trained()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: model.partial_fit(TABLE, "fruit"), range(8)))
    assert state(model) == state(alone.partial_fit([TABLE] * 7, "fruit"))


def test_a_stream_that_uses_the_model_it_trains_is_refused():
    model = trained()
    with pytest.raises(RuntimeError, match="in use"):
        model.partial_fit((TABLE for _ in range(3) if len(model.predict(TABLE))), "fruit")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("endless", ["stream", "passes"])
def test_ctrl_c_leaves_a_usable_model(endless, threads):
    model, pressed = lv.OneAgainstAll(features=FEATURES, threads=threads), []

    def press():
        pressed.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    # A process started in the background inherits SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, press)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            if endless == "stream":
                model.fit(itertools.repeat(TABLE), "fruit")
            else:
                model.set_params(passes=10**9).fit(TABLE, "fruit")
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - pressed[0] < 1
    assert (
        model.score(TABLE, "fruit") == model.partial_fit(TABLE, "fruit").score(TABLE, "fruit") == 1
    )


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_goes_on_training():
    model, context = trained(threads=2), multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(
        target=lambda: sender.send(state(model.partial_fit(TABLE, "fruit"))), daemon=True
    )
    child.start()
    assert receiver.poll(30)
    assert receiver.recv() == state(model.partial_fit(TABLE, "fruit"))
    child.join()
