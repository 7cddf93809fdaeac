"""The eight tasks. Each says how it is asked, trained, scored and answered."""

from ace.roads.tasks.base import Task
from ace.roads.tasks.classification import Classification
from ace.roads.tasks.next_hop import NextHop
from ace.roads.tasks.recovery import Recovery
from ace.roads.tasks.search import Search
from ace.roads.tasks.traffic_state import Imputation, MultiStep, OneStep
from ace.roads.tasks.travel_time import TravelTime

_KINDS: tuple[type[Task], ...] = (NextHop, TravelTime, Classification, Search, Recovery, OneStep, MultiStep, Imputation)
TASKS = {kind.name: kind for kind in _KINDS}
