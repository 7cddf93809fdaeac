"""Trips and traffic states on a road network: the grid vocabulary, and one model for eight tasks.

>>> model = roads.train("chengdu", "trips.csv", "runs/chengdu")  # doctest: +SKIP
>>> model.predict("travel_time", planned_routes)  # doctest: +SKIP
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ace.core.errors import AceError

if TYPE_CHECKING:
    from ace.roads.trained import RoadModel, load
    from ace.roads.training import train
    from ace.roads.vocabulary import vocab

__all__ = ["RoadModel", "load", "train", "vocab"]

# Loaded on first use, so that the vocabulary needs neither torch nor the `roads` extra.
_MODULE_OF = {"RoadModel": "trained", "load": "trained", "train": "training", "vocab": "vocabulary"}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ace.roads' has no attribute {name!r}")
    if name != "vocab" and not (find_spec("peft") and find_spec("transformers")):
        raise AceError("The road model needs transformers and peft. Run: pip install 'ace-mobility[roads]'")
    return getattr(import_module(f"ace.roads.{_MODULE_OF[name]}"), name)
