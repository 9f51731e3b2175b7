"""Every flag: its spellings, its value and its line of help."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, get_args

from leveret._cli import values
from leveret._cli.values import LARGEST_FLOAT, choice, letters, number, whole
from leveret._core import MAX_CLASSES, MAX_HIDDEN, MAX_LABELS, MAX_THREADS
from leveret._spec.table_files import TableFormat
from leveret._types import DateOrder, Link, Loss

# The flags of one command by long name: True for a switch, a list for a repeatable flag.
Given: TypeAlias = dict[str, Any]

MAX_BITS_PER_CLASS = 32


class Flag(NamedTuple):
    spelling: str  # as in "-b --bit_precision N"
    help: str
    read: values.Reader | None = None  # None for a switch
    repeats: bool = False

    @property
    def name(self) -> str:
        return self.spelling.split("--")[1].split()[0]

    @property
    def spellings(self) -> list[str]:
        return [word for word in self.spelling.split() if word.startswith("-")]


Table: TypeAlias = dict[str, list[Flag]]


def _columns(name: str, help: str) -> Flag:
    """A flag that names any number of columns."""
    return Flag(f"{name} COLUMN", help, values.column, repeats=True)


def _one_of(name: str, help: str, choices: Sequence[str]) -> Flag:
    return Flag(f"{name} NAME", help, choice(*choices))


_classes = whole(1, MAX_CLASSES)
_amount = number(0, 1e30)
_bound = number(-LARGEST_FLOAT, LARGEST_FLOAT)
_HELP = Flag("-h --help", "show this help")

PROBLEMS = ("classes", "binary", "labels", "number", "costs", "ranking")
TABLES = "Tables (CSV, Parquet, JSON, xlsx, fastText, SVMlight)"

RUN: Table = {
    TABLES: [
        _columns("--label", "what to predict; several are labels' 0 and 1, or costs"),
        _one_of("--problem", f"{', '.join(PROBLEMS)} (default: as the labels show)", PROBLEMS),
        Flag("--weight COLUMN", "how much each row counts", values.column),
        Flag("--group COLUMN", "rows of one group are candidates to put in order", values.column),
        _one_of(
            "--better",
            "with --group: higher (clicks, grades) or lower (costs)",
            ("higher", "lower"),
        ),
        _columns("--shared", "describes the group, not the candidate"),
        _columns("--exclude", "is no feature"),
        _columns("--text", "has running text; see --ngram and --char_ngram"),
        Flag("--char_ngram N", "also use runs of N characters in such text", whole(1, 10)),
        _columns("--category", "has codes, even if they are numbers"),
        _columns("--number", "has numbers whose effect is a straight line"),
        Flag("--tree", "a label tree, for text or very many labels; not with --nn"),
        _columns("--id_column", "goes into the answers, and is no feature"),
        _one_of("--format", ", ".join(get_args(TableFormat)), get_args(TableFormat)),
        Flag("--no_header", "the file has no row of names; its columns are 0, 1 and so on"),
        Flag("--skip_rows N", "the file has N lines above its header", whole(0, 2**31 - 1)),
        Flag("--delimiter C", "the character between its cells, or tab", str),
        Flag("--encoding NAME", "of its text, if not UTF-8, UTF-16 or Windows-1252", str),
        Flag("--sheet NAME", "of a workbook (default: the first)", str),
        Flag("--decimal_comma", "1,400 is 1.4 where the column does not tell"),
        Flag("--decimal_point", "1,400 is 1400 where the column does not tell"),
        _one_of("--date_order", "dmy, mdy or ymd, for dates such as 01/02/24", get_args(DateOrder)),
    ],
    "Input": [
        Flag("-d --data FILE", "a table or VW text, plain, gzip or zstd (default: stdin)", str),
        Flag("--no_stdin", "never read standard input"),
        Flag("-c --cache", "keep the parsed data in FILE.cache"),
        Flag(
            "--cache_file FILE",
            "keep the parsed data in this file; several are read in turn",
            values.path,
            True,
        ),
        Flag("-k --kill_cache", "rebuild the cache even if it is current"),
        Flag("--examples N", "read at most N examples per pass", whole(0)),
        Flag("--skip_bad_lines", "skip, count and report bad examples instead of stopping"),
    ],
    "Problem in VW text (default: regression)": [
        Flag("--binary", "two classes, -1 (or 0) and 1"),
        Flag("--oaa K", "K classes, one against all", _classes),
        Flag("--woaa K", "K classes, weighted one against all", _classes),
        Flag("--csoaa K", "K classes with costs, by regression on the costs", _classes),
        Flag("--wap K", "K classes with costs, by weighted all pairs", _classes),
        Flag(
            "--csoaa_ldf m|mc",
            "blocks of candidates, by regression (m) or classification (mc)",
            values.ldf_method,
        ),
        Flag("--wap_ldf m", "blocks of candidates, by weighted all pairs", values.ldf_method),
        Flag("--multilabel_oaa K", "sets of the labels 0 to K-1, one against all", _classes),
        Flag("--plt K", "the same for up to millions, by a label tree", whole(1, MAX_LABELS)),
        Flag("--costing N", "N learners that sample examples by their weight", _classes),
        Flag(
            "--costing_max_weight Z",
            "the largest weight to come (default: found in the data file)",
            number(1e-30, LARGEST_FLOAT),
        ),
        Flag("--named_labels A,B,...", "the names of the classes", values.names),
        Flag("--indexing 0|1", "the lowest class (default: as the data shows)", whole(0, 1)),
        Flag("--classweight C:W,...", "multiply class C's weights", values.class_weights, True),
    ],
    "Features": [
        Flag(
            "-b --bit_precision N",
            "2^N slots for all classes together; on a table, for each (default: up to 2^22 each)",
            whole(0, MAX_BITS_PER_CLASS + (MAX_CLASSES - 1).bit_length()),
        ),
        Flag("-q --quadratic AB", "cross two namespaces; ':' stands for all", letters(2, 2), True),
        Flag("--cubic ABC", "cross three namespaces", letters(3, 3), True),
        Flag("--interactions AB...", "cross up to 16 namespaces", letters(2, 16), True),
        Flag("--leave_duplicate_interactions", "keep both ab and ba"),
        Flag("--ignore A...", "drop namespaces that start so", letters(1, 256), True),
        Flag("--ignore_linear A...", "use them only in interactions", letters(1, 256), True),
        Flag("--keep A...", "drop all other namespaces", letters(1, 256), True),
        Flag("--ngram [A]N", "add sequences of up to N features", values.gram_size(1, 10), True),
        Flag("--skips [A]N", "let them skip up to N features", values.gram_size(0, 8), True),
        Flag(
            "--affix +2A,-3...", "add the first 2 and the last 3 bytes of names", values.affix_list
        ),
        Flag(
            "--spelling A", "add the pattern of letters and digits in names", letters(1, 256), True
        ),
        Flag("--sort_features", "sort each namespace, and keep one of each repeated feature"),
        Flag("--noconstant", "leave out the constant feature"),
        Flag("--hash strings|all", "whether numbers are hashed too", choice("strings", "all")),
        Flag("--hash_seed N", "the seed of the hash (default: 0)", whole(0, 2**32 - 1)),
    ],
    "Learning": [
        Flag(
            "--loss_function NAME",
            "squared (default), logistic, hinge, quantile, poisson or softmax",
            choice(*get_args(Loss)),
        ),
        Flag("--quantile_tau X", "the quantile (default: 0.5)", number(0, 1)),
        Flag("-l --learning_rate X", "default: 0.5, or 10 unless adaptive and normalized", _amount),
        Flag("--power_t X", "the power at which rates decay (default: 0.5)", number(0, 1)),
        Flag("--initial_t X", "the start of the clock (default: 0, or 1 with --sgd)", _amount),
        Flag("--adaptive", "a rate per weight"),
        Flag("--normalized", "independence from the scale of each feature"),
        Flag("--invariant", "importance-aware steps; the default is all three of these"),
        Flag("--sgd", "none of the three, unless named"),
        Flag("--ftrl", "update by FTRL-Proximal instead"),
        Flag("--ftrl_alpha X", "its rate (default: 0.5)", number(1e-30, 1e30)),
        Flag("--ftrl_beta X", "what damps its first steps (default: 1)", _amount),
        Flag("--l1 X", "the l1 penalty", _amount),
        Flag("--l2 X", "the l2 penalty", _amount),
        Flag(
            "--nn N", "add a hidden layer of N ReLU units to the linear model", whole(1, MAX_HIDDEN)
        ),
        Flag("--min_prediction X", "the lower bound on predictions", _bound),
        Flag("--max_prediction X", "the upper bound on predictions", _bound),
        Flag("--random_seed N", "the seed of --costing and --nn (default: 0)", whole(0, 2**64 - 1)),
        Flag("-t --testonly", "predict and measure the loss, but do not learn"),
        Flag(
            "--threads N", "default: all cores; results do not depend on it", whole(1, MAX_THREADS)
        ),
    ],
    "Passes": [
        Flag("--passes N", "passes over the data (default: 1)", whole(1, 2**32 - 1)),
        Flag("--decay_learning_rate X", "multiply the rate by X after each pass", _amount),
        Flag("--holdout_off", "learn from all examples, even with several passes"),
        Flag("--holdout_period N", "hold out every Nth example (default: 10)", whole(2)),
        Flag("--holdout_after N", "hold out all examples after the Nth", whole(0)),
        Flag(
            "--early_terminate N",
            "stop after N passes without a better holdout loss (default: 3)",
            whole(0, 2**32 - 1),
        ),
    ],
    "Models": [
        Flag("-i --initial_regressor FILE", "start from this model", values.path),
        Flag("-f --final_regressor FILE", "save the model", values.path),
        Flag("--save_every N", "also save it after every N examples", whole(1)),
        Flag("--predict_only_model", "save only what prediction needs"),
        Flag("--readable_model FILE", "write the weights as text", values.path),
        Flag("--invert_hash FILE", "write the weights as text, with feature names", values.path),
    ],
    "Output": [
        Flag("-p --predictions FILE", "write the answers; FILE may be stdout", values.output_path),
        Flag("-r --raw_predictions FILE", "write the raw scores", values.output_path),
        Flag("--scores", "answer with every class's score, or a table's candidate's"),
        Flag("--probabilities", "answer with every class's or candidate's probability"),
        Flag("--top_k N", "with --plt or a table, answer with the N best", whole(0, MAX_LABELS)),
        Flag(
            "--threshold P",
            "or else with those this likely (default: as saved, or 0.5)",
            number(0, 1),
        ),
        Flag("--csoaa_rank", "answer with the candidates from best to worst"),
        Flag(
            "--link NAME",
            "transform printed scores: identity (default), logistic, glf1 or poisson",
            choice(*get_args(Link)),
        ),
        Flag("-a --audit", "print each example's features and weights"),
        Flag("-P --progress N", "a row every N examples, or 2.0 for doubling", values.interval),
        Flag("--quiet", "print no header, progress, summary or advice"),
        Flag("--version", "show the version"),
        _HELP,
    ],
    "Accepted for VW's scripts": [
        Flag("--compressed", "compression is recognised by content"),
        Flag("--dropout", "no unit of --nn is dropped"),
        Flag("--inpass", "--nn always adds the linear score"),
        Flag("--kary_tree N", "a label tree has up to 16 branches", whole(1)),
        Flag("--ring_size N", "blocks of any length work", whole(1)),
        Flag("--save_resume", "models can be resumed by default"),
        Flag("--sparse_weights", "memory always follows the features seen"),
        Flag("--strict_parse", "a bad line stops the run by default"),
    ],
}

MERGE: Table = {
    "Flags": [
        Flag("-f --final_regressor FILE", "where the merged model goes", values.path),
        Flag("--base FILE", "the model that all of them started from, if any", values.path),
        Flag("--quiet", "print nothing on success"),
        _HELP,
    ]
}

COMPACT: Table = {
    "Flags": [
        Flag("-f --final_regressor FILE", "where the compact model goes", values.path),
        Flag("--max_bytes N", "the largest size of that file, such as 500000 or 2MB", values.size),
        Flag("--quiet", "print nothing on success"),
        _HELP,
    ]
}
