"""Steps in order, with setbacks: a wizard that gets a printer working.

This world was written last, and nothing was tuned on it. The user says which computer they have
when asked, and the driver must suit it. The printer is plugged in before the driver is installed,
and a test page comes last. A quarter of right steps hit an error, which blocks all until it is
diagnosed. A wrong driver causes one too. A manual ends the dialogue, and sometimes suffices.
"""

from collections.abc import Sequence
from typing import ClassVar

from nextact_service.demo.world import Reaction, World

_MOST_TURNS = 12
_SETBACK, _GIVES_UP, _MANUAL_SUFFICES = 0.25, 0.05, 0.15
_OPENINGS = ("My new printer won't print.", "How do I set this up?", "It's just out of the box.")
_COMPUTERS = {
    "windows": ("A Dell from work.", "It says Windows 11.", "An ordinary PC, I think."),
    "mac": ("A MacBook.", "The one with the apple on it.", "My daughter's iMac."),
}
_DONE = ("Done.", "Okay, that went through.", "Right, what next?")
_ERRORS = ("It shows error {}.", "A red light is blinking.", "Now it has frozen.")
_CLEARED = ("The error is gone.", "That cleared it.")
_LOST = ("I don't follow.", "Nothing happens.", "Is that the right step?")


class Installer(World):
    replies: ClassVar = {
        "ask": ("Which computer do you have?", "What will you be printing from?"),
        "plug": ("Connect the grey cable first.", "Please plug it in and switch it on."),
        "windows": ("Run setup.exe from our site.", "Add the device in the Control Panel."),
        "mac": ("Open the disk image from our site.", "Add the device in System Settings."),
        "diagnose": ("Hold the reset button for five seconds.", "Let's clear that fault."),
        "test": ("Try printing a test page.", "Send any document to it now."),
        "cheer": ("You're doing brilliantly!", "Nearly there, well done!"),
        "manual": ("Here is the full manual. Good luck!", "This guide covers everything."),
    }

    def begin(self) -> str:
        self.computer = self.rng.choice(list(_COMPUTERS))
        self.steps = ["plug", self.computer, "test"]
        self.asked = self.stuck = False
        return self.rng.choice(_OPENINGS)

    def offer(self) -> list[str]:
        return list(self.replies)

    def react(self, move: str) -> Reaction:
        label = 4.4 if move in ("cheer", "manual") else 2.8
        if move == "manual":
            return Reaction(None, label, reward=float(self.rng.random() < _MANUAL_SUFFICES))
        works = move == self.steps[0] and not self.stuck
        if works and move == "test":
            return Reaction(None, label, reward=1.0)
        if self.turn >= _MOST_TURNS or self.rng.random() < _GIVES_UP:
            return Reaction(None, label, reward=0.0)
        says: Sequence[str] = _LOST
        if move == "ask":
            self.asked, says = True, _COMPUTERS[self.computer]
        elif move == "diagnose" and self.stuck:
            self.stuck, says = False, _CLEARED
        elif works:
            del self.steps[0]
            self.stuck = self.rng.random() < _SETBACK
            says = _ERRORS if self.stuck else _DONE
        elif move in _COMPUTERS and self.steps[0] in _COMPUTERS:
            self.stuck, says = True, _ERRORS
        return Reaction(self.rng.choice(says).format(self.rng.randrange(10, 99)), label)

    def prefer(self) -> Sequence[str]:
        if self.stuck:
            return ["diagnose"]
        return ["ask" if self.steps[0] in _COMPUTERS and not self.asked else self.steps[0]]
