"""What labelled candidates showed about some scorers, and the file that keeps it."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from hybrid_icfa.errors import InputError, require_number

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Calibration:
    """How far to trust each scorer, as `hybrid-icfa calibrate` fits it.

    Attributes:
        weights: Each scorer's say in the ensemble, by name. A check gates even with none.
        beta_max: The cap on β once a candidate passes. `None` is no cap.
    """

    weights: Mapping[str, float]
    beta_max: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.weights, Mapping) or not self.weights:
            raise InputError(f"weights must map the names of scorers to numbers, not {self.weights!r:.80}")
        for name, weight in self.weights.items():
            require_number(f"the weight of {name}", weight, high=1e6)
        if self.beta_max is not None:
            require_number("beta_max", self.beta_max)

    def __hash__(self) -> int:
        return hash((frozenset(self.weights.items()), self.beta_max))


GivenCalibration = Calibration | str | os.PathLike[str]


def load_calibration(given: GivenCalibration) -> Calibration:
    if isinstance(given, Calibration):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"calibration must be the path of a file from hybrid-icfa calibrate, not {given!r:.80}"
        )
    path = Path(given).expanduser()
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the calibration {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"the calibration {path} is not valid JSON: {error}") from error
    if not isinstance(stored, dict) or not {"version", "weights", "beta_max"} <= stored.keys():
        raise InputError(f"{path} is no calibration, which has a version, weights and beta_max")
    if stored["version"] != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {stored['version']!r:.20}; this hybrid-icfa reads {FORMAT_VERSION}"
        )
    try:
        return Calibration(stored["weights"], stored["beta_max"])
    except (InputError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None


def require_fit(
    given: GivenCalibration | None, names: Sequence[str], is_vote: bool, warn: Callable[[str], None]
) -> None:
    """A calibration of other scorers altogether is the wrong file."""
    if given is None:
        return
    calibration = load_calibration(given)
    if calibration.weights.keys().isdisjoint(names):
        known, here = ", ".join(calibration.weights), ", ".join(names) or "none"
        raise InputError(f"the calibration is for {known}, but the scorers here are {here}")
    has_signal = is_vote or any(calibration.weights.get(name) != 0 for name in names)
    if calibration.beta_max is not None and not has_signal:  # with `None`, all are checks
        warn("The calibration gives no scorer a weight, so only checks can tell candidates apart.")


def as_json(calibration: Calibration, evidence: Mapping[str, object]) -> str:
    """The file's text. The evidence is for people, and is never read back."""
    stored = {"version": FORMAT_VERSION, **asdict(calibration), "evidence": evidence}
    return json.dumps(stored, indent=2, allow_nan=False) + "\n"
