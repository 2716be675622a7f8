"""The learning in nextact. The names here need only numpy arrays: see docs/library.md.

They load on first use, so that importing `nextact_models.dialogue` loads neither torch nor numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nextact_models.library.log import TransitionLog as TransitionLog
    from nextact_models.library.policies import Policy as Policy
    from nextact_models.library.policies import fitted_q as fitted_q
    from nextact_models.library.simulator import BottleneckSimulator as BottleneckSimulator
    from nextact_models.online.filters import Instrumental as Instrumental
    from nextact_models.online.filters import Linearised as Linearised
    from nextact_models.online.filters import SigmaPoint as SigmaPoint
    from nextact_models.online.filters import Transition as Transition

_HOMES = {
    "BottleneckSimulator": "library.simulator",
    "Instrumental": "online.filters",
    "Linearised": "online.filters",
    "Policy": "library.policies",
    "SigmaPoint": "online.filters",
    "Transition": "online.filters",
    "TransitionLog": "library.log",
    "fitted_q": "library.policies",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
