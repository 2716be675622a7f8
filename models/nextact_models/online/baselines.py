"""What the KTD paper compares with (its section 4.2), on the same linear Q = θ · φ."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, vstack

from nextact_models.online.filters import Doubles, Transition

_SETTLED = 1e-6


def q_learning(
    transitions: Iterable[Transition], size: int, rate: float = 0.2, halved_every: int = 10_000
) -> Doubles:
    """θ += α φ (r + γ max θ · φ′ − θ · φ), in one pass (Sutton and Barto, 1998)."""
    theta = np.zeros(size)
    for step, (phi, reward, successors, discount, _, offsets) in enumerate(transitions):
        future = 0.0 if successors is None else discount * (successors @ theta + offsets).max()
        theta += rate * 0.5 ** (step // halved_every) * (reward + future - phi @ theta) * phi
    return theta


def fitted_q(transitions: Sequence[Transition], ridge: float, sweeps: int = 100) -> Doubles:
    """θ ← (ΦᵀΦ + λI)⁻¹ Φᵀ (r + γ max θ · φ′), repeated (Gordon, 1995). The paper has no ridge."""
    log = _Log(transitions)
    gram = cho_factor((log.phi.T @ log.phi).toarray() + ridge * np.eye(log.size))
    theta = np.zeros(log.size)
    for _ in range(sweeps):
        following, known = log.greedy(theta)
        previous, theta = theta, cho_solve(gram, log.phi.T @ (known + following @ theta))
        if np.allclose(theta, previous, rtol=_SETTLED):
            break
    return theta


def lspi(transitions: Sequence[Transition], ridge: float, sweeps: int = 20) -> Doubles:
    """θ ← (Φᵀ(Φ − γΦ′) + λI)⁻¹ Φᵀr, with Φ′ greedy for the last θ (Lagoudakis and Parr, 2003)."""
    log = _Log(transitions)
    theta = np.zeros(log.size)
    for _ in range(sweeps):
        following, known = log.greedy(theta)
        matrix = (log.phi.T @ (log.phi - following)).toarray() + ridge * np.eye(log.size)
        previous, theta = theta, np.linalg.solve(matrix, log.phi.T @ known).astype(np.float64)
        if np.allclose(theta, previous, rtol=_SETTLED):
            break
    return theta


class _Log:
    """Transitions as matrices. The end of a dialogue is one successor with no features."""

    def __init__(self, transitions: Sequence[Transition]) -> None:
        self.phi = csr_array(np.array([each.phi for each in transitions]))
        self.size: int = self.phi.shape[1]
        blocks, known = [], []
        for _, reward, successors, discount, _, offsets in transitions:
            ended = successors is None
            block = np.zeros((1, self.size)) if successors is None else discount * successors
            blocks.append(block)
            known.append(np.full(len(block), reward) + (0.0 if ended else discount * offsets))
        parts = range(0, len(blocks), 500)
        self._successors = vstack([csr_array(np.vstack(blocks[at : at + 500])) for at in parts])
        self._known = np.concatenate(known)
        counts = [len(block) for block in blocks]
        self._owner = np.arange(len(blocks)).repeat(counts)
        self._starts = np.cumsum(counts) - counts

    def greedy(self, theta: Doubles) -> tuple[csr_array, Doubles]:
        """γφ′ of each transition's best successor, and the part of its target that θ lacks."""
        values = self._successors @ theta + self._known
        best = np.lexsort((-values, self._owner))[self._starts]
        return self._successors[best], self._known[best]
