"""Habits: when a group leaves and returns, how far it goes, and its commonest chains."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ace.core.reporting.disclosure import Disclosure
from ace.personas.profiles import SLOT_SECONDS, SLOTS
from ace.stays.chains import Chains, Role

MOST_CHAINS = 4
FEWEST_DAYS_OUT = 0.25  # a group that leaves home on a smaller share of its days has no usual time for it
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Habits(NamedTuple):
    """Of one group; NaN where too few people have the habit."""

    leaves: float  # slots since the day's start
    returns: float
    stays: float  # a day
    distance_km: float  # a day
    gyration_km: float
    main_place_share: float  # of time away from home
    days_followed: float  # a person, of any type


class CommonChain(NamedTuple):
    steps: tuple[str, ...]
    share: float  # of days; NaN if it would tell how few people have any other chain


class Diaries:
    """What every day and person of `chains` contributes, ready to be summed over any groups. Labels are functions."""

    def __init__(self, chains: Chains, places: pd.DataFrame, has_home: bool, days_followed: np.ndarray) -> None:
        self.chains = chains
        self.days = np.bincount(chains.person, minlength=chains.n_people)
        self.weight = 1 / self.days[chains.person]
        follows = np.diff(chains.chain_of_stay, prepend=-1) == 0
        moves = follows & (np.diff(chains.place, prepend=-1) != 0)
        self.opens_visit = moves | ~follows
        at_home = (chains.label == 0) & has_home
        self.leaves, self.returns = self._leave_and_return(at_home, follows)
        self.people = self._measure_people(places, moves, at_home)
        self.people["days_followed"] = np.where(self.days > 0, days_followed, np.nan)
        self.sequence = self._number_sequences()

    def habits(self, group: np.ndarray, groups: int, rules: Disclosure) -> list[Habits]:
        """`group` has one value a person. Times and distances are medians, rounded so that they are nobody's own."""
        grouped = self.people.groupby(pd.Categorical(group, range(-1, groups)), observed=False)
        table = grouped.median().assign(stays=grouped.stays.mean(), main_place_share=grouped.main_place_share.mean())
        table = table.where(grouped.count() >= rules.smallest).round(1).iloc[1:]
        table["leaves"] = self._usual_slot(self.leaves, group, groups, rules)
        table["returns"] = self._usual_slot(self.returns, group, groups, rules)
        return [Habits(*row) for row in table[list(Habits._fields)].to_numpy(float).tolist()]

    def common_chains(self, group: np.ndarray, groups: int, rules: Disclosure) -> list[list[CommonChain]]:
        """For each group, the chains with the largest shares of its days, among those that enough people follow."""
        of_chain = group[self.chains.person]
        return [self._commonest(np.flatnonzero(of_chain == index), rules) for index in range(groups)]

    def _leave_and_return(self, at_home: np.ndarray, follows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first departure and the last arrival of each day; the other way round for a day between nights out."""
        chains, change = self.chains, np.diff(at_home.astype(np.int8), prepend=0) * follows
        departures, arrivals = np.flatnonzero(change < 0) - 1, np.flatnonzero(change > 0)
        first, last = chains.offsets[:-1], chains.offsets[1:] - 1
        out_late = ~at_home[last]
        overnight = out_late & ~at_home[first] & (chains.start[first] == 0)
        leaves = np.where(overnight, self._slots(departures, chains.end), self._slots(departures[::-1], chains.end))
        last_return = np.where(out_late, -1, self._slots(arrivals, chains.start))
        return leaves, np.where(overnight, self._slots(arrivals[::-1], chains.start), last_return)

    def _slots(self, stays: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """(chains,) the nearest slot edge to the time of each chain's last stay among `stays`; -1 if it has none."""
        chain = self.chains.chain_of_stay[stays]
        last = np.diff(chain, append=-1) != 0
        slot = np.full(len(self.chains), -1, np.int8)
        slot[chain[last]] = (seconds[stays[last]] + SLOT_SECONDS // 2) // SLOT_SECONDS % SLOTS
        return slot

    def _measure_people(self, places: pd.DataFrame, moves: np.ndarray, at_home: np.ndarray) -> pd.DataFrame:
        chains, person = self.chains, self.chains.person[self.chains.chain_of_stay]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(person, values, chains.n_people)

        x, y = (places[axis].to_numpy()[chains.place] / 1000 for axis in ("cluster_x", "cluster_y"))
        visits, away = total(self.opens_visit), (chains.end - chains.start) * ~at_home
        with np.errstate(invalid="ignore"):
            spread = sum(
                total((axis - (total(axis * self.opens_visit) / visits)[person]) ** 2 * self.opens_visit)
                for axis in (x, y)
            )
            return pd.DataFrame(
                {
                    "stays": visits / self.days,
                    "distance_km": total(np.hypot(np.diff(x, prepend=0), np.diff(y, prepend=0)) * moves) / self.days,
                    "gyration_km": np.sqrt(spread / visits),
                    "main_place_share": total(away * (chains.role == Role.MAIN)) / total(away),
                }
            )

    def _number_sequences(self) -> np.ndarray:
        """(chains,) one number for each distinct sequence of functions, by a 64-bit polynomial hash."""
        chain = self.chains.chain_of_stay[self.opens_visit]
        lengths = np.bincount(chain)
        starts = np.cumsum(lengths) - lengths
        powers = np.cumprod(np.full(lengths.max(), HASH_FACTOR))[np.arange(len(chain)) - starts[chain]]
        terms = (self.chains.label[self.opens_visit] + 1).astype(np.uint64) * powers
        return pd.factorize(np.add.reduceat(terms, starts))[0]

    def _usual_slot(self, slot: np.ndarray, group: np.ndarray, groups: int, rules: Disclosure) -> np.ndarray:
        """The median on the clock face: the slot nearest to all others, so that 23:30 and 00:30 give midnight."""
        known = (slot >= 0) & (group[self.chains.person] >= 0)
        person = self.chains.person[known]
        weights = np.bincount(group[person].astype(np.int64) * SLOTS + slot[known], self.weight[known], groups * SLOTS)
        apart = np.abs(np.subtract.outer(np.arange(SLOTS), np.arange(SLOTS)))
        usual = (weights.reshape(groups, SLOTS) @ np.minimum(apart, SLOTS - apart)).argmin(axis=1)
        people = np.bincount(group[person[np.diff(person, prepend=-1) > 0]], minlength=groups)
        members = np.bincount(group[(group >= 0) & (self.days > 0)], minlength=groups)
        often = weights.reshape(groups, SLOTS).sum(axis=1) >= FEWEST_DAYS_OUT * members
        return np.where((people >= rules.smallest) & often, usual, np.nan)

    def _commonest(self, rows: np.ndarray, rules: Disclosure) -> list[CommonChain]:
        if not len(rows):
            return []
        person, sequence = self.chains.person[rows], self.sequence[rows]
        everyone, kinds = _distinct(person), sequence.max() + 1
        followers = np.bincount(pd.unique(person.astype(np.int64) * kinds + sequence) % kinds)
        share = np.bincount(sequence, self.weight[rows]) / everyone
        common = np.flatnonzero(followers >= rules.smallest)
        listed = common[np.argsort(-share[common], kind="stable")[:MOST_CHAINS]]
        shares = rules.share(share[listed], everyone)
        if 0 < _distinct(person[~np.isin(sequence, listed)]) < rules.smallest:
            shares[-1:] = np.nan
        examples = (rows[(sequence == number).argmax()] for number in listed)
        return [CommonChain(self._steps(chain), float(part)) for chain, part in zip(examples, shares, strict=True)]

    def _steps(self, chain: int) -> tuple[str, ...]:
        stays = slice(*self.chains.offsets[chain : chain + 2])
        return tuple(self.chains.label_names[label] for label in self.chains.label[stays][self.opens_visit[stays]])


def _distinct(sorted_values: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(sorted_values, prepend=-1)))
