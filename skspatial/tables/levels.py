"""Text and categorical covariates: treatment coding, matched by label."""

import re
import unicodedata
import warnings
from typing import Any

import numpy as np

from skspatial._types import Array
from skspatial.tables.column import Column, refuse_missing

# Each level is a dense column of the design, and a fit costs the square of their number.
_MAX_LEVELS = 1000
# Up to here a small survey may have about as many classes as rows; beyond, those are identifiers.
_FEW_LEVELS = 30
# Numbers and dates as people type them: "1,5", "<0.1", "$1 200", "3e-4", "12 m", "2020-01-31".
_NUMBER_LIKE = re.compile(
    r"[-−+<>~$€£('\s]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?(\s*[-%)$€£]|\s[a-zμ°/]{1,5})?"
    r"|\d{1,4}[-/]\d{1,2}[-/]\d{1,4}([ t][\d:.+z-]+)?",
    re.IGNORECASE,
)
# Enough examples to recognise a mistake by.
_SHOWN = 5


def learn_levels(column: Column) -> list[str]:
    """Return the sorted labels that occur in a column. The first is the reference level."""
    labels, codes = _factorize(column)
    levels = sorted(set(labels), key=float if column.values.dtype.kind in "iuf" else str)
    if column.kind == "text":
        numeric = np.array([bool(_NUMBER_LIKE.fullmatch(label)) for label in labels])
        if max(numeric.mean(), numeric[codes].mean()) > 0.5:
            row = int(numeric[codes].argmax())
            others = [label for label, each in zip(labels, numeric, strict=True) if not each]
            raise ValueError(
                f"{column.title} holds numbers or dates stored as text, such as "
                f"{labels[codes[row]]!r} in row {row}"
                + (f", beside {others[:_SHOWN]}" if others else "")
                + ". Convert it to numbers or dates, or to a categorical dtype if they are classes."
            )
    identifiers = column.kind == "text" and len(levels) > max(_FEW_LEVELS, len(codes) / 2)
    if identifiers or len(levels) > _MAX_LEVELS:
        raise ValueError(
            f"{column.title} has {len(levels)} different labels in {len(codes)} rows, and each "
            "would get its own coefficient. Drop it if it is an identifier, or else group or "
            "encode its labels first."
        )
    if column.kind == "text":
        _warn_of_misspellings(column.title, levels)
    return levels


def encode(column: Column, levels: list[str], out: Array) -> Array:
    """Write the dummy variables into ``out``, and return which rows have an unseen level.

    Those rows get 1/L in each dummy, which is the average of the L known levels.
    """
    labels, codes = _factorize(column)
    known = {level: index for index, level in enumerate(levels)}
    index = np.array([known.get(label, -1) for label in labels])[codes]
    np.equal(index[:, None], np.arange(1, len(levels)), out=out)
    unseen = index < 0
    if unseen.any():
        out[unseen] = 1 / len(levels)
        new = sorted(set(labels) - set(levels))
        warnings.warn(
            f"{column.title} has {len(new)} level(s) not seen in training, in {unseen.sum()} "
            f"row(s): {', '.join(map(repr, new[:_SHOWN]))}. They are predicted at the average of "
            "the known levels, with wider uncertainty.",
            UserWarning,
            stacklevel=2,
        )
    return unseen


def _warn_of_misspellings(title: str, levels: list[str]) -> None:
    """Case can carry meaning, as in soil horizons, so such labels are not merged."""
    spellings: dict[str, str] = {}
    for level in levels:
        if (other := spellings.setdefault(level.casefold().rstrip("."), level)) != level:
            warnings.warn(
                f"{title} has both {other!r} and {level!r}, which count as different levels. "
                "Correct the spelling, or convert the column to a categorical dtype if that is "
                "intended.",
                UserWarning,
                stacklevel=2,
            )
            return


def _factorize(column: Column) -> tuple[list[str], Array]:
    """Return the labels, and each row's index into them."""
    seen: dict[Any, int] = {}
    values = column.numbers() if column.values.dtype.kind == "f" else column.values
    codes = np.array([seen.setdefault(value, len(seen)) for value in values.tolist()])
    labels = [_label(value) for value in seen]
    refuse_missing(column.title, np.array([not label for label in labels])[codes])
    return labels, codes


def _label(value: Any) -> str:
    """Make 1, 1.0, "1" and " 1" one level, as are Unicode's two forms of é."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value.decode() if isinstance(value, bytes) else str(value)
    return " ".join(unicodedata.normalize("NFKC", text).split())
