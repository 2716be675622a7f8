"""The worlds, by name."""

from benchmarks.worlds.claims import Claims
from benchmarks.worlds.companion import Companion
from benchmarks.worlds.installer import Installer
from benchmarks.worlds.market import Market
from benchmarks.worlds.retention import Retention
from benchmarks.worlds.router import Router
from benchmarks.worlds.showroom import Showroom
from benchmarks.worlds.switchboard import Switchboard
from benchmarks.worlds.tailor import Tailor
from benchmarks.worlds.tutor import Tutor
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.world import World

WORLDS: dict[str, type[World]] = {
    "help-desk": HelpDesk,
    "router": Router,
    "retention": Retention,
    "tailor": Tailor,
    "showroom": Showroom,
    "tutor": Tutor,
    "claims": Claims,
    "market": Market,
    "switchboard": Switchboard,
    "companion": Companion,
    "installer": Installer,
}
