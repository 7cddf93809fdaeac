"""What can be chosen about a simulated city."""

import operator
from dataclasses import dataclass, fields

from ace.core.errors import InputError
from ace.core.settings import setting

BOUNDS = {"ge": (operator.ge, "at least"), "le": (operator.le, "at most")}


@dataclass(frozen=True, kw_only=True)
class _Bounded:
    def __post_init__(self) -> None:
        # These settings are outside the run's configuration, so nothing else checks them.
        for field in fields(self):
            value = getattr(self, field.name)
            for bound, (holds, words) in BOUNDS.items():
                if value is not None and bound in field.metadata and not holds(value, field.metadata[bound]):
                    raise InputError(f"`{field.name}` is {value}, but must be {words} {field.metadata[bound]}.")


@dataclass(frozen=True, kw_only=True)
class CitySettings(_Bounded):
    users: int = setting(3000, "Number of people.", ge=1)
    seed: int = setting(0, "Decides the land, the raster, the routines, the people and the gaps.", ge=0)
    days: int = setting(14, "Length of the study in days, from a Monday.", ge=1, le=3660)
    routines: int = setting(8, "Weekday routines to plant; with 1, everyone also shares one weekend.", ge=1, le=12)
    deviation: float = setting(1.0, "How far people and days stray from their routine; 0 is clockwork.", ge=0, le=3)
    errands: float = setting(1.0, "How often people run errands; raise it for longer chains.", ge=0, le=60)
    gaps: float = setting(1.0, "How much goes unobserved; 0 sees every stay in full.", ge=0, le=3)
    city_km: int = setting(12, "Side of the square city in kilometres.", ge=2, le=100)
    zoning: float = setting(0.5, "How clustered land use is, from scattered (0) to solid quarters (1).", ge=0, le=1)
    character: float = setting(1.0, "Strength of neighbourhood character in the raster; land use has 1.", ge=0, le=10)
    character_steps: float | None = setting(
        None, "Share of character that steps at district borders; the rest is smooth. Unset: by seed.", ge=0, le=1
    )
    pixel_noise: float = setting(0.35, "Strength of noise in the raster; land use has 1.", ge=0, le=10)
    bands: int = setting(64, "Bands of the raster.", ge=2, le=1024)
    pixel_metres: float = setting(50.0, "Side of a pixel of both rasters.", ge=1, le=200)
    tiled: bool = setting(True, "Store the rasters in tiles; otherwise in strips.")


@dataclass(frozen=True, kw_only=True)
class RoadCitySettings(_Bounded):
    drivers: int = setting(60, "Number of drivers.", ge=1)
    seed: int = setting(0, "Decides the streets, the traffic and the drivers.", ge=0)
    days: int = setting(21, "Length of the study in days, from a Monday.", ge=1, le=366)
    roads: int = setting(700, "About how many directed roads the town has.", ge=60, le=10_000)
    incidents: float = setting(0.7, "Incidents a day for every 100 roads.", ge=0, le=20)
    detours: float = setting(1.0, "How strongly drivers like or avoid streets and districts.", ge=0, le=5)
    whim: float = setting(1.0, "How much the choice of route varies from trip to trip.", ge=0, le=5)
