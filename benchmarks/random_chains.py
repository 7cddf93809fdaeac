"""Random chains shaped like the published study, made with numpy alone so that they exist on a bare GPU machine."""

import numpy as np

from ace.core.arrays import ragged_range, unit_rows
from ace.places.vectors import PlaceKinds, PlaceVectors
from ace.stays.chains import DAY_SECONDS, Chains

PLACES_EACH = 8


def random_chains(people, seed=0, place_size=128, mean_stays=4.45, unknown_share=0.0):
    """About 7 chains a person. Each person has places of their own, so there is something to learn."""
    rng = np.random.default_rng(seed)
    person, day = np.nonzero(rng.random((people, 14)) < rng.beta(2, 2, (people, 1)))
    person = np.unique(person, return_inverse=True)[1]
    people, monday = person.max() + 1, 20_129
    # A negative binomial has the long tail of real days.
    lengths = 2 + rng.negative_binomial(2, 2 / mean_stays, len(person))
    chain, position = ragged_range(lengths)
    width = DAY_SECONDS // lengths[chain]
    start = position * width + (rng.random(len(chain)) * width * 0.3).astype(int)
    end = (position + 1) * width - (rng.random(len(chain)) * width * 0.3).astype(int)
    own_place = np.where(position == 0, 0, rng.geometric(0.4, len(chain)).clip(max=PLACES_EACH - 1))
    place = (person[chain] * PLACES_EACH + own_place).astype(np.int32)
    chains = Chains(
        user_ids=np.array([f"{number:07}" for number in range(people)], dtype=object),
        label_names=(),
        day_start_hour=0,
        person=person.astype(np.int32),
        day=(monday + day).astype(np.int32),
        weekend=day % 7 >= 5,
        offsets=np.concatenate([[0], np.cumsum(lengths)]),
        start=start.astype(np.int32),
        end=end.astype(np.int32),
        duration=(end - start).astype(np.int32),
        place=place,
        role=own_place.clip(max=2).astype(np.int8),
        label=np.full(len(chain), -1, dtype=np.int32),
        longitude=np.zeros(len(chain)),
        latitude=np.zeros(len(chain)),
    )
    # A vector is the sum of its owner's neighbourhood, its kind of place and noise.
    shapes = (people, 1, place_size), (1, PLACES_EACH, place_size), (people, PLACES_EACH, place_size)
    table = unit_rows(sum(rng.standard_normal(shape, dtype=np.float32) for shape in shapes)).reshape(-1, place_size)
    places = PlaceVectors(table, np.where(rng.random(len(chain)) < unknown_share, -1, place).astype(np.int32))
    kinds = PlaceKinds(np.zeros(place_size, "f"), np.eye(place_size, dtype="f"), chains.role.astype("i"), np.eye(5))
    return chains, places, kinds
