"""What a learner can do. Other code asks this, and never which learner it has."""

from typing import NamedTuple

from leveret._types import Options

NOT_ONLINE = (
    "this model is grown from all rows at once, so it cannot learn further or merge; train it "
    "afresh on all rows, or use MultiLabel or OneAgainstAll over Linear or Network"
)
NO_PARTIAL_FIT = (
    "partial_fit needs a learner that has partial_fit, and {name} has none; use fit, which also "
    "takes a stream and collects it in memory"
)


class Capabilities(NamedTuple):
    partial_fit: bool  # it can go on training
    in_core: bool = True  # its model has a file, and can be compacted and explained
    linear: bool = True  # a feature's weight does not depend on the other features
    scores_every_class: bool = True  # rather than searching for the likeliest few
    starts_at_once: bool = False  # its first rows are solved together, and only later ones in turn

    @property
    def resumes(self) -> bool:
        """Whether its trained model learns row by row in the core, and merges."""
        return self.partial_fit and self.in_core

    @property
    def online(self) -> bool:
        """Whether a fresh one does so too, and can thus stop at any pass."""
        return self.resumes and not self.starts_at_once


def is_online(options: Options) -> bool:
    """The same from a model's options, for the command, which starts without the learners."""
    return options.get("learner", "online") == "online"
