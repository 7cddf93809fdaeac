"""Accounting for the stays that a place source has no vector for."""

import logging

from ace.core.errors import InputError
from ace.places.vectors import PlaceVectors

log = logging.getLogger(__name__)


def require_known(vectors: PlaceVectors, cause: str, way_out: str) -> PlaceVectors:
    """Log how many stays are unknown places, and stop if all are. `cause` completes "The stays are ..."."""
    stays, unknown = len(vectors.index), int((vectors.index < 0).sum())
    if stays and unknown == stays:
        raise InputError(f"No stay has a place vector: all {stays:,} are {cause}. {way_out}")
    if unknown:
        notice = f"{unknown:,} of {stays:,} stays ({unknown / stays:.1%}) are unknown places: they are {cause}."
        if 2 * unknown > stays:
            log.warning("%s %s", notice, way_out)
        else:
            log.info("%s", notice)
    return vectors
