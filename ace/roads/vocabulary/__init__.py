"""The vocabulary that a road model shares with a grid-token teacher, and whether it can be trusted."""

from ace.roads.vocabulary.grid import GridSettings, Vocabulary, map_roads
from ace.roads.vocabulary.job import CheckedVocabulary, vocab
from ace.roads.vocabulary.report import validate

__all__ = ["CheckedVocabulary", "GridSettings", "Vocabulary", "map_roads", "validate", "vocab"]
