"""Threads, Ctrl-C and forks."""

import copy
import itertools
import multiprocessing
import os
import pickle
import queue
import random
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from estimator_support import FEATURES, orchard, state

import leveret as lv

TABLE = orchard(2000)
# After so many rows a model no longer revises its curves between parts of a call.
SETTLING = orchard(4096, seed=1)


def trained(**keywords):
    return lv.OneAgainstAll(features=FEATURES, **keywords).partial_fit(SETTLING, "fruit")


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
        list(pool.map(lambda _: model.partial_fit(SETTLING, "fruit"), range(8)))
    assert state(model) == state(alone.partial_fit([SETTLING] * 7, "fruit"))


def test_a_stream_that_uses_the_model_it_trains_is_refused():
    model = trained()
    with pytest.raises(RuntimeError, match="in use"):
        model.partial_fit((TABLE for _ in range(3) if len(model.predict(TABLE))), "fruit")


def finishes(*calls, seconds=60):
    """Runs each call in a thread of its own, under a watchdog. Gives their results."""
    futures = [Future() for _ in calls]

    def run(call, future):
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    for pair in zip(calls, futures, strict=True):
        threading.Thread(target=run, args=pair, daemon=True).start()
    return [future.result(seconds) for future in futures]


@contextmanager
def stalled(call):
    """While the block runs, another thread's `call` waits in the middle of its stream."""
    arrived, go_on = threading.Event(), threading.Event()

    def stream():
        yield from [TABLE] * 3
        arrived.set()
        go_on.wait(60)

    thread = threading.Thread(target=call, args=(stream(),))
    thread.start()
    try:
        assert arrived.wait(60)
        yield
    finally:
        go_on.set()
        thread.join()


def seconds_to_stop(call):
    pressed = []

    def press():
        pressed.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    timer = threading.Timer(0.5, press)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            call()
    finally:
        timer.cancel()
    return time.monotonic() - pressed[0]


def test_a_stream_being_predicted_may_use_and_train_the_model():
    model, expected = trained(), trained().decision_function([TABLE] * 3)

    def stream():
        for _ in range(3):
            yield TABLE
            model.partial_fit(TABLE[:9], ["new"] * 9).score(TABLE, "fruit")

    assert (finishes(lambda: model.decision_function(stream()))[0] == expected).all()
    assert model.rows_learned_ == trained().rows_learned_ + 27


@pytest.mark.parametrize("threads", [1, 2])
def test_a_training_stream_may_wait_for_a_thread_that_predicts(threads):
    model, batches = trained(threads=threads), queue.Queue(1)

    def produce():
        for _ in range(5):
            batches.put(TABLE)
            assert model.score(TABLE, "fruit") == 1
        batches.put(None)

    finishes(produce, lambda: model.partial_fit(iter(batches.get, None), "fruit"))
    assert state(model) == state(trained().partial_fit([TABLE] * 5, "fruit"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_methods_across_threads_ends(seed, tmp_path):
    kind = [lv.OneAgainstAll, lv.BinaryClassifier, lv.WeightedOneAgainstAll][seed % 3]
    rows, y = TABLE[:600], np.array(TABLE["fruit"][:600]) == TABLE["fruit"][0].as_py()
    model = kind(features=FEATURES, keep_names=True).partial_fit([rows] * 7, np.tile(y, 7))
    base = pickle.loads(pickle.dumps(model))
    methods = {
        "partial_fit": lambda: model.partial_fit(iter(rows.to_batches(200)), y),
        "predict": lambda: model.predict(part for part in [rows] * 2 if model.rows_learned_),
        "predict_proba": lambda: model.predict_proba(rows),
        "decision_function": lambda: model.decision_function(rows[:1]),
        "top_k": lambda: model.top_k(rows, 2),
        "score": lambda: model.score(rows, y),
        "evaluate": lambda: model.evaluate(rows.to_batches(100), y),
        "explain": lambda: model.explain(rows[:1]),
        "top_features": lambda: model.top_features(True),
        "save": lambda: model.save(tmp_path / "m") or lv.load(tmp_path / "m"),
        "increment": lambda: lv.merge([model.increment(base), model], base),
        "compact": lambda: model.compact().predict(rows),
        "weights": lambda: model.weights(),
        "get_params": lambda: pickle.dumps(model),
        "set_params": lambda: model.set_params(threads=2),
        "fit": lambda: copy.copy(model).fit(rows, y),
    }
    public = {name for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name))}
    assert {name for name in public if not name.endswith(("_request", "_routing"))} <= {*methods}
    draw = random.Random(seed)
    scripts = [draw.choices([*methods, *["partial_fit"] * 3], k=25) for _ in range(4)]
    finishes(*(lambda script=script: [methods[name]() for name in script] for script in scripts))
    for _ in range(sum(script.count("partial_fit") for script in scripts)):
        base.partial_fit(rows, y)
    assert (model.decision_function(rows) == base.decision_function(rows)).all()


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("endless", ["stream", "passes"])
def test_ctrl_c_leaves_a_usable_model(endless, threads):
    model = lv.OneAgainstAll(features=FEATURES, threads=threads)
    if endless == "stream":
        for train in (model.fit, model.partial_fit):
            assert seconds_to_stop(partial(train, itertools.repeat(TABLE), "fruit")) < 1
    else:
        # With a trial, there would be no model yet.
        model.set_params(passes=10**9)
        assert seconds_to_stop(lambda: model.fit(TABLE[:45], "fruit")) < 1
    assert (
        model.score(TABLE, "fruit") == model.partial_fit(TABLE, "fruit").score(TABLE, "fruit") == 1
    )


def test_ctrl_c_stops_pairs_of_a_thousand():
    costs = np.random.default_rng(0).random((300, 1000))
    model = lv.WeightedAllPairs(passes=10**6)
    assert seconds_to_stop(lambda: model.fit(costs[:, :5], costs)) < 1
    offers = {"visit": np.arange(10**5) // 1000, "price": costs[:100].ravel()}
    ranker = lv.CandidateRanker(group="visit", method="pairs", passes=10**6)
    assert seconds_to_stop(lambda: ranker.fit(offers, offers["price"] + 1)) < 1


@pytest.mark.parametrize("method", ["predict", "partial_fit"])
def test_ctrl_c_stops_a_call_that_waits_for_training(method):
    model, done = trained(), threading.Event()
    batches = itertools.takewhile(lambda _: not done.is_set(), itertools.repeat(TABLE))
    thread = threading.Thread(target=model.partial_fit, args=(batches, "fruit"))
    thread.start()

    def keep_calling():
        while True:
            model.predict(TABLE) if method == "predict" else model.partial_fit(TABLE, "fruit")

    try:
        assert seconds_to_stop(keep_calling) < 1
    finally:
        done.set()
        thread.join()


def in_child(call):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report():
        try:
            sender.send(call())
        except RuntimeError as error:
            sender.send(str(error))

    child = context.Process(target=report, daemon=True)
    child.start()
    assert receiver.poll(30)
    found = receiver.recv()
    child.join()
    return found


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_goes_on_training():
    model = trained(threads=2)
    with stalled(model.predict):
        found = in_child(lambda: state(model.partial_fit(TABLE, "fruit")))
    assert found == state(model.partial_fit(TABLE, "fruit"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_training_is_told_so():
    model = trained()
    with stalled(lambda stream: model.partial_fit(stream, "fruit")):
        assert "forked while" in in_child(lambda: model.predict(TABLE))
        assert "forked while" in in_child(lambda: model.partial_fit(TABLE, "fruit"))
