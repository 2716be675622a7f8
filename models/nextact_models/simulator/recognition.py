"""The replies and answers that a version knows by their families, for the online head.

The head would otherwise learn each wording of a reply apart, and see only the last two messages.
"""

import numpy as np

from nextact_models.text.arrays import Flags, Ints, Sparse
from nextact_models.text.compiled import inlined

ANSWERS = 16

Kin = tuple[int, Ints, Flags]
"""The column at which words start, each word's family, and whether it is the bot's."""

Known = tuple[Ints, Ints]
"""Each candidate's family, and each situation's answers, from the newest. 0 stands for none."""

UNKNOWN: Known = np.zeros(0, np.int64), np.zeros((0, ANSWERS), np.int64)


@inlined
def recognise(states: Sparse, actions: Sparse, kin: Kin) -> Known:
    """The answers are the user's last of each family, if the last message is of one at all."""
    first, families, ours = kin
    width, replies = len(families), np.zeros(len(actions[2]) - 1, np.int64)
    for row in range(len(replies)):
        for at in range(actions[2][row], actions[2][row + 1]):
            if actions[0][at] >= first:
                replies[row] = max(replies[row], families[actions[0][at] - first] + 1)
    answers = np.zeros((len(states[2]) - 1, ANSWERS), np.int64)
    for row in range(len(answers)):
        count, is_known = 0, False
        for at in range(states[2][row], states[2][row + 1]):
            block, word = divmod(states[0][at] - first, width)
            is_known |= block == 0 and families[word] >= 0
            if block == 4 and is_known and not ours[word] and count < ANSWERS:
                answers[row, count], count = word + 1, count + 1
    return replies, answers
