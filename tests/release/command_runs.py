"""Command lines whose models and output are pinned."""

import re
import subprocess
import sys

from digests import digest, of_model
from pinned_data import vw_text

_LOGISTIC = "--loss_function logistic"
# By the kind of text: flags for training, and after a semicolon those that also shape answers.
_FLAGS = {
    "numbers": [
        "",
        "-q ab --cubic abc --interactions aabc -b 14",
        "--quadratic :: --leave_duplicate_interactions --bit_precision 10",
        "--ngram 3 --skips 1 --ignore c --noconstant",
        "--ngram a2 --keep ab --hash all --hash_seed 7",
        "--l1 1e-4 --l2 1e-3 --learning_rate 0.2",
        "--sgd -l 0.01 --power_t 0.3 --initial_t 5",
        "--adaptive -l 0.1",
        "--normalized -l 0.1",
        "--invariant -l 0.1",
        "--adaptive --normalized --power_t 0.4",
        "--loss_function quantile --quantile_tau 0.8",
        "--min_prediction -0.5 --max_prediction 1.5",
        "--passes 3 --decay_learning_rate 0.8 --holdout_off -c -k",
        "--passes 6 --holdout_period 4 --early_terminate 1 --cache_file parsed",
        "--examples 70 --predict_only_model -P 10",
    ],
    "based": ["--save_resume --strict_parse --compressed --ring_size 9 --no_stdin --progress 1.5"],
    "signs": [
        f"{_LOGISTIC} --link logistic",
        f"{_LOGISTIC} --link glf1 --classweight -1:0.5",
        "--binary",
        "--binary --loss_function hinge --l2 1e-4",
        f"--binary {_LOGISTIC} --costing 5 --random_seed 3",
    ],
    "classes": [
        "--oaa 4",
        "--oaa 4 -q ac -b 12 --threads 3 ; --scores",
        f"--oaa 4 {_LOGISTIC} --l1 1e-4 ; --probabilities",
        "--oaa 4 --classweight 1:2,3:0.5 --indexing 1 --save_every 50",
        "--oaa 4 --passes 3 --holdout_after 150 --cache --kill_cache",
        "--oaa 4 --costing 3 --costing_max_weight 2.5 ; --scores",
        "--oaa 4 --sgd -l 0.05 --predict_only_model",
        "--woaa 4",
        f"--woaa 4 {_LOGISTIC} --costing 3 ; --probabilities",
    ],
    "from_zero": ["--oaa 4", "--woaa 4 --indexing 0 ; --scores"],
    "many_classes": ["--oaa 40", "--woaa 40 --loss_function hinge --l2 1e-4 -q ab"],
    "names": ["--oaa 4 --named_labels yew,oak,elm,fig ; --scores"],
    "faulty": ["--oaa 4 ; --skip_bad_lines"],
    "unusual": ["--oaa 4 --ngram 2"],
    "costs": [
        "--csoaa 4",
        "--csoaa 4 -q ab --l2 1e-3 --passes 2",
        "--csoaa 4 --loss_function quantile",
        "--wap 4",
        f"--wap 4 {_LOGISTIC} --l1 1e-4",
        "--wap 4 --costing 3",
    ],
    "many_costs": ["--csoaa 20", "--wap 20"],
    "blocks": [
        "--csoaa_ldf m -q sd",
        "--csoaa_ldf multiline -q :: ; --csoaa_rank",
        "--csoaa_ldf mc -q sd --passes 2",
        f"--csoaa_ldf multiline-classifier {_LOGISTIC} -q sd ; --probabilities",
        "--wap_ldf m -q sd --cubic sde",
        "--wap_ldf m -q sd --sgd -l 0.05 ; --csoaa_rank",
    ],
}
RUNS = [f"{kind}: {flags}".strip() for kind, listed in _FLAGS.items() for flags in listed]


def _command(folder, flags):
    line = [sys.executable, "-m", "leveret", *flags.split()]
    done = subprocess.run(line, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr.decode()
    return done


def _figures(log):
    """The progress table's rows and the summary, without advice, whose wording may change."""
    before, _, summary = log.partition(b"finished run")
    rows = re.findall(rb"^(?:\d|-\d|n\.a\.|unknown).*", before, re.MULTILINE)
    return b"\n".join(rows + re.findall(rb"^[a-z' ]+ = .*", summary, re.MULTILINE))


def observe(run, folder):
    """Trains, tests, goes on with and without an audit, and merges."""
    kind, _, flags = run.partition(":")
    training, _, answering = flags.partition(";")
    for name, seed, rows in (("first.vw", 1, 200), ("second.vw", 2, 30)):
        (folder / name).write_bytes(vw_text(kind, seed, rows).encode())
    trained = _command(
        folder, f"{training} {answering} -d first.vw -f model -p p -r r --readable_model readable"
    )
    tested = _command(
        folder,
        f"{answering} --testonly --initial_regressor model --data second.vw "
        "--predictions test_p --raw_predictions test_r",
    )
    audited = _command(
        folder,
        f"{answering} -i model -d second.vw --final_regressor resumed --audit --invert_hash names",
    )
    _command(folder, f"{answering} -i model -d second.vw -f later --quiet")
    _command(folder, "merge model later -f merged")
    outputs = {name: (folder / name).read_bytes() for name in ("p", "r", "test_p", "test_r")}
    # Their first line has the release's number.
    outputs |= {
        name: (folder / name).read_bytes().partition(b"\n")[2] for name in ("readable", "names")
    }
    outputs |= {"audit": audited.stdout, "log": _figures(trained.stderr)}
    outputs |= {"test_log": _figures(tested.stderr)}
    assert all(outputs.values())
    found = {name: digest(content) for name, content in outputs.items()}
    for name in ("model", "resumed", "merged"):
        found |= of_model(folder / name, name)
    return found
