"""Forecasting series on a graph, such as speeds at sensors or people in zones.

>>> forecaster = traffic.train("speed.csv", "links.csv", "runs/speed", horizon=3)  # doctest: +SKIP
>>> forecaster.forecast(latest_hour)  # doctest: +SKIP
"""

from ace.traffic.analysis import Analysis, analyse
from ace.traffic.forecaster import Forecaster, load
from ace.traffic.training import train

__all__ = ["Analysis", "Forecaster", "analyse", "load", "train"]
