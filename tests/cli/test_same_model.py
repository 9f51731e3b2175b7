"""Threads, vector width, compression, caches and stopping never change a model."""

import gzip
import os
import random
import re
from functools import cache
from pathlib import Path

import pyarrow as pa
import pytest
from command import PROBABILITIES, answers, leveret, model_bytes, process, refusal, write
from vector_levels import LEVELS
from vw_samples import blocks, cost_label, pixel_lines, real_label, sign_label, single_lines

import leveret as lv


def any_class(rng, hint):
    return str(hint * 8 + rng.randint(1, 8))


def fewer_classes(rng, hint):
    return str(hint * 4 + rng.randint(1, 4))


@cache
def words():
    rng = random.Random(3)

    def draw():
        return " ".join(f"w{rng.randrange(9000)}" for _ in range(rng.randrange(90)))

    return "".join(
        f"{rng.randint(1, 40)} |a {draw()} |b w{rng.randrange(5)}\n" for _ in range(3000)
    )


def word_signs():
    """One output over so many features that its table grows several times."""
    return re.sub(r"(?m)^\d+", lambda label: "1" if int(label[0]) > 20 else "-1", words())


@cache
def sample(kind):
    """Several chunks long, so that threads have something to share. A tuple asks for pixels."""
    if isinstance(kind, tuple):
        return pixel_lines(*kind, 1500)
    if kind in (words, word_signs):
        return kind()
    if kind is blocks:
        return (blocks(500) + "\n") * 8
    return single_lines(kind, 1000) * 8


RUNS = [
    (real_label, "-q ab --l1 1e-5 --l2 1e-4"),
    (word_signs, "--loss_function logistic -q ab -b 22"),
    (real_label, "--sgd -l 0.01 --loss_function quantile"),
    (sign_label, "--binary --loss_function logistic --costing 20 --costing_max_weight 3"),
    (words, "--oaa 40"),
    (words, "--oaa 40 -q ab -b 20"),
    (any_class, f"--oaa 40 {PROBABILITIES} --l2 1e-4"),
    (any_class, "--woaa 40 --loss_function hinge --power_t 0.4"),
    (cost_label, "--csoaa 20"),
    (cost_label, "--wap 20"),
    ((real_label,), "--l1 1e-5 --l2 1e-4"),
    ((fewer_classes,), "--oaa 20"),
    ((fewer_classes,), "--oaa 20 --loss_function logistic -b 13"),
    (blocks, "--csoaa_ldf m -q sa"),
    (blocks, "--csoaa_ldf mc -q sa"),
    (blocks, "--wap_ldf m -q sa"),
]
every_run = pytest.mark.parametrize(("kind", "flags"), RUNS, ids=[flags for _, flags in RUNS])


@every_run
def test_any_threads_and_vector_width(kind, flags):
    expected = model_bytes(f"{flags} --threads 1 -p first", sample(kind))
    for threads in (2, 5):
        assert model_bytes(f"{flags} --threads {threads} -p other data.vw") == expected
        assert Path("other").read_bytes() == Path("first").read_bytes()
    for level in LEVELS:
        process(f"{flags} -f {level} data.vw", env=os.environ | {"LEVERET_SIMD": level}, check=True)
        assert Path(level).read_bytes() == expected


@every_run
def test_resuming_equals_not_stopping(kind, flags):
    text = sample(kind)
    middle = text.index("\n\n" if kind is blocks else "\n", len(text) // 3) + 1
    leveret(f"{flags} -f half", text[:middle])
    assert model_bytes("-i half", text[middle:]) == model_bytes(flags, text)


@every_run
def test_a_cache_gives_what_its_text_gives(kind, flags):
    expected = model_bytes(f"{flags} -p first", sample(kind))
    assert model_bytes(f"{flags} -c data.vw") == expected
    os.remove("data.vw")
    assert model_bytes(f"{flags} --cache_file data.vw.cache --no_stdin -p other") == expected
    assert Path("other").read_bytes() == Path("first").read_bytes()


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: pa.compress(data, "zstd", True)])
def test_compressed_files_also_when_joined(pack):
    text = words().encode()
    joined = pack(text[:1000]) + pack(text[1000:])
    assert model_bytes("--oaa 40 --compressed", joined) == model_bytes("--oaa 40", text)
    assert "data.vw" in refusal("--oaa 40", joined[:-200])


@pytest.mark.parametrize("rest", [bytes(100), b"1 | a\n" * 9])
def test_bytes_after_the_end_of_gzip_data_are_an_error(rest):
    assert "damaged" in refusal("", gzip.compress(b"1 | a\n") + rest)


def test_zstd_with_a_long_window():
    def frame(window_bits):
        """No checksum and no size, then one block, stored as it is."""
        block = (6 << 3 | 1).to_bytes(3, "little") + b"1 | a\n"
        return b"\x28\xb5\x2f\xfd\0" + bytes([window_bits - 10 << 3]) + block

    assert model_bytes("", frame(31)) == model_bytes("", "1 | a\n")
    assert "cannot decompress" in refusal("", frame(32))


def test_passes_need_no_cache_and_equal_a_repeated_file():
    text, flags = single_lines(real_label), "--passes 3 --holdout_off"
    expected = answers("", text * 3).output
    assert answers(flags, text).output == answers(f"{flags} -c", text).output == expected
    piped = process(f"{flags} --cache_file piped -p /dev/stdout", input=text)
    assert piped.stdout == expected
    assert "only once" in process(flags, input=text).stderr


@pytest.mark.parametrize(
    ("flags", "text"), [("", "1 | a\n2 | c\n"), ("--hash_seed 3", None), ("--oaa 2", None)]
)
def test_a_stale_cache_is_rebuilt(flags, text):
    leveret("-c", "1 | a\n2 | b\n")
    if text:
        before = os.stat("data.vw")
        write("data.vw", text)
        os.utime("data.vw", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert model_bytes(f"{flags} -c data.vw") == model_bytes(f"{flags} data.vw")


def test_python_reads_the_commands_model_and_the_reverse():
    leveret("--oaa 40 -f model", words())
    expected = answers("-t -i model data.vw").lines
    assert [str(label) for label in lv.load("model").predict(lv.read_vw("data.vw"))] == expected
    lv.OneAgainstAll(classes=range(1, 41)).partial_fit(lv.read_vw("data.vw")).save("from_python")
    assert answers("-t -i from_python data.vw").lines == expected


def test_merging_from_the_shell():
    leveret("--oaa 3 -f base", "1 | oak\n")
    leveret("-i base -f a", "2 | elm\n" * 3)
    leveret("-i base -f b", "3 | fig\n" * 3)
    leveret("merge a b --base base -f merged")
    assert answers("-t -i merged", "| elm\n| fig\n").lines == ["2", "3"]
    leveret("--oaa 3 --l2 0.1 -f other", "1 | oak\n")
    assert "l2" in refusal("merge a other -f merged")
