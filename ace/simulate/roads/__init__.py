"""A simulated road city with rush hours, and drivers who have their own detours."""

from ace.simulate.roads.city import RoadCityFiles, simulate_roads
from ace.simulate.settings import RoadCitySettings

__all__ = ["RoadCityFiles", "RoadCitySettings", "simulate_roads"]
