"""Everyday words for the usual place functions. Any other function is called what the user's file calls it."""

import re
from typing import NamedTuple


class Meaning(NamedTuple):
    pattern: str
    workday: str  # a day's work or study there
    outing: str = ""  # a visit there; empty if going there is work or study


MEANINGS = (
    Meaning(r"school|educat|kindergar", "School day"),
    Meaning(r"\bstud(y|ies)|universit|college|campus", "Study day"),
    Meaning(r"business|\boffices?\b|professional", "Office day"),
    Meaning(r"industr|factory|manufactur|warehous", "Factory day"),
    Meaning(r"\bwork(place)?\b|\bjob\b|employ", "Working day"),
    Meaning(r"medical|hospital\b|health|clinic", "Hospital day", "Health visits"),
    Meaning(r"retail|\bshop|grocer|\bmall|market|\bstores?\b", "Shop work", "Shopping"),
    Meaning(r"\beat|food|restaurant|dining|\bcaf[eé]|\bbars?\b|\bpubs?\b", "Catering work", "Eating out"),
    Meaning(r"\bparks?\b|cultur|leisure|recreation|entertain|\bsports?\b|outdoor", "", "Leisure"),
)
NO_MEANING = Meaning("", "", "Trips")


def meaning_of(function: str) -> Meaning:
    """
    >>> meaning_of("Higher_Education").workday, meaning_of("parking") is NO_MEANING
    ('School day', True)
    """
    words = function.replace("_", " ").casefold()
    return next((meaning for meaning in MEANINGS if re.search(meaning.pattern, words)), NO_MEANING)


def part_of_day(hour: float) -> str:
    """
    >>> [part_of_day(hour) for hour in (2, 9, 12.5, 15, 20)]
    ['night', 'morning', 'midday', 'afternoon', 'evening']
    """
    edges = ((5, "night"), (11.75, "morning"), (13.5, "midday"), (17.5, "afternoon"), (22, "evening"), (24, "night"))
    return next(name for edge, name in edges if hour % 24 < edge)


def listed(words: list[str]) -> str:
    """
    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
