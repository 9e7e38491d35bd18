"""What was learned from the labels, and what to expect of it."""

from dataclasses import dataclass

from pixkin.factors.hyperparameters import Settings


@dataclass(frozen=True, slots=True)
class LearnReport:
    """What was learned from the labels, and what to expect of it.

    Attributes
    ----------
    classes : dict of str to int
        The number of labels in each class.
    accuracy : float or None
        Cross-validated on the labels; None where they are too few. Labels are seldom a fair sample, so see `expected`.
    settings : Settings
    advice : list of str
    expected : float or None
        The share of the unlabelled pictures whose prediction is expected to be right, untaught kinds included.
        It is None if every picture has a label, and so are `expected_range` and `more_labels_help`.
    expected_range : (float, float) or None
        Holds the true share about five times in six on the sets that it was fitted on. On others it has held only half
        the time once there were 40 labels a class.
    confused : list of (str, str)
        The pairs of classes that are taken for each other, worst first.
    more_labels_help : bool or None
    labels_missing : int
        How many of the labels are of files that were deleted or unplugged. They are learned from like the others.
    """

    classes: dict[str, int]
    accuracy: float | None
    settings: Settings
    advice: list[str]
    expected: float | None
    expected_range: tuple[float, float] | None
    confused: list[tuple[str, str]]
    more_labels_help: bool | None
    labels_missing: int


@dataclass(frozen=True, slots=True)
class ClassCount:
    """How many pictures have this label, and how many others are predicted to have it."""

    name: str
    labelled: int
    predicted: int


@dataclass(frozen=True, slots=True)
class Classes:
    """`unknown` counts the pictures that are like no class. `names` are the class names that were given, each with
    the text that the model reads. The rest is as in `LearnReport`."""

    classes: list[ClassCount]
    unknown: int
    accuracy: float | None
    expected: float | None
    expected_range: tuple[float, float] | None
    confused: list[tuple[str, str]]
    more_labels_help: bool | None
    names: dict[str, str]
    labels_missing: int
