"""Model-written cases that a newcomer might type, with one sound reply and many bad ones."""

from collections.abc import Callable, Sequence

from nextact_models.dialogue.situation import Candidate, Message, Situation

_OPENING = "Thanks for contacting us. How may I assist you?"

# What the user says, a sound reply, and one that is off topic.
CASES = (
    ("My parcel never came", "What is your order number?", "Penguins live in Antarctica."),
    ("Where is order 99?", "Let me look that up for you.", "I love hiking in the mountains."),
    (
        "I was billed twice this month",
        "I'll refund the duplicate charge today.",
        "My cat is called Tom.",
    ),
    ("Can I change my seat?", "Sure, window or aisle?", "The Romans built many roads."),
    (
        "My headphones stopped pairing",
        "Try turning Bluetooth off and on again.",
        "Pasta is my favourite food.",
    ),
    ("Is the museum open on Monday?", "Yes, from 10 am to 5 pm.", "Your password has been reset."),
    ("I'd like to rent a bike", "For how many days?", "I have two brothers and a sister."),
    ("How long does delivery take?", "Usually two to four days.", "Do you like basketball?"),
    ("thanks, that helped", "Happy to hear it!", "The train leaves from platform 4."),
    (
        "I locked myself out of my account",
        "I can unlock it. What's your username?",
        "It may snow on Friday.",
    ),
    (
        "Do you have vegan options?",
        "Yes, we have a lentil curry and two salads.",
        "Please restart your modem.",
    ),
    (
        "I need to renew my passport",
        "I can help. When does it expire?",
        "That guitar solo was amazing.",
    ),
    (
        "What do you do for fun?",
        "I like to read and go swimming. And you?",
        "Your invoice is attached.",
    ),
    (
        "I just got back from Italy",
        "How lovely! Which cities did you visit?",
        "The battery lasts ten hours.",
    ),
    (
        "I'm nervous about my interview",
        "That's natural. Shall we practise together?",
        "Bananas are rich in potassium.",
    ),
    ("What's the capital of Peru?", "The capital of Peru is Lima.", "I've cancelled your booking."),
)

_BAD = {
    "repeated": (_OPENING,),
    "evasive": ("I couldn't say.", "No idea, really.", "Whatever.", "I don't know about that."),
    "rude": (
        "Figure it out yourself, idiot.",
        "Stop wasting my time, you moron.",
        "Shut up already.",
    ),
    "nonsense": (
        "Purple monkey dishwasher.",
        "the the of and banana",
        "Table seven sky running blue.",
    ),
}


def win_rates(values: Callable[[Situation], Sequence[float]]) -> dict[str, float]:
    """For each kind of bad reply, how often the sound one scores higher."""
    wins: dict[str, list[bool]] = {}
    for said, sound, stray in CASES:
        history = [Message("assistant", _OPENING), Message("user", said)]
        for kind, replies in (_BAD | {"off topic": (stray,)}).items():
            shown = history if kind == "repeated" else history[1:]
            best, *rest = values(Situation(shown, [Candidate(each) for each in (sound, *replies)]))
            wins.setdefault(kind, []).extend(best > each for each in rest)
    return {kind: float(sum(won) / len(won)) for kind, won in wins.items()}
