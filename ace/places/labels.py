"""Place vectors from the stay file's own label column: one unit vector per label."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.places.unknown import require_known
from ace.places.vectors import PlaceVectors
from ace.stays.chains import Chains

log = logging.getLogger(__name__)

MAX_LABELS = 512


class LabelSource:
    kind = "labels"

    def __init__(self, names: Sequence[str] | None = None) -> None:
        """`names` are the labels of a saved model; without them, the stays' own are used."""
        self.names = None if names is None else tuple(names)

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind}

    def vectors(self, chains: Chains, progress: Progress = silent) -> PlaceVectors:
        if self.names is None:
            names, cause, way_out = _commonest_labels(chains), "without a usable label", "Check label_column."
        else:
            names, cause = self.names, "without a label that the model knows"
            way_out = f"Its labels are spelt like this: {', '.join(map(repr, names[:5]))}."
        column = {name: position for position, name in enumerate(names)}
        # A blank label is -1, and so reads the entry at the end.
        row_of_label = np.array([*(column.get(name, -1) for name in chains.label_names), -1], np.int32)
        table = np.eye(len(names), dtype=np.float32)
        return require_known(PlaceVectors(table, row_of_label[chains.label], names), cause, way_out)


def _commonest_labels(chains: Chains) -> tuple[str, ...]:
    labels = len(chains.label_names)
    if labels <= MAX_LABELS:
        return chains.label_names
    stays = np.bincount(chains.label[chains.label >= 0], minlength=labels)
    kept = np.sort(np.argsort(-stays, kind="stable")[:MAX_LABELS])
    if 2 * stays[kept].sum() < stays.sum():
        raise InputError(
            f"label_column has {labels:,} distinct values, such as {chains.label_names[0]!r}, and the {MAX_LABELS} "
            "commonest, which are all that ACE keeps, cover under half of the stays. Name a column that holds kinds "
            "of place or activity, not names or ids."
        )
    log.warning("label_column has %s distinct values; only the %s commonest are kept.", f"{labels:,}", MAX_LABELS)
    return tuple(chains.label_names[label] for label in kept)
