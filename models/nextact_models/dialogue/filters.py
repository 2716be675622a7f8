"""The names of the online learner's filters. Fronts import this without torch."""

from typing import Literal

FilterName = Literal["instrumental", "linearised", "sigma-point"]

DEFAULT_FILTER: FilterName = "instrumental"
