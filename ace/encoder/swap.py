"""Place swap: keeping a place vector from serving as an address."""

import numpy as np

from ace.places.vectors import PlaceKinds

MOST_BLANKED = 0.1


class PlaceSwap:
    """Gives each stay the place of a random stay of its kind.

    Being unknown is an address too, as a source's gaps lie in certain areas. So unknown places become known ones at
    random, and about as many known ones become unknown.
    """

    def __init__(self, kinds: PlaceKinds) -> None:
        self.kind, self.home, self.unknown = kinds.of_stay, len(kinds.signature) - 2, len(kinds.signature) - 1
        self.stays = np.argsort(self.kind, kind="stable")
        self.sizes = np.bincount(self.kind, minlength=len(kinds.signature))
        self.first = np.cumsum(self.sizes) - self.sizes

    def __call__(self, stay: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        kind, known, unknown = self.kind[stay], self.first[self.home], self.sizes[self.unknown]
        if known and unknown:
            kind = np.where(kind == self.unknown, self.kind[self.stays[rng.integers(known, size=len(stay))]], kind)
            blanked = rng.random(len(stay)) < min(unknown / (known + unknown), MOST_BLANKED)
            kind = np.where(blanked & (kind != self.home), self.unknown, kind)
        return self.stays[self.first[kind] + rng.integers(self.sizes[kind])]
