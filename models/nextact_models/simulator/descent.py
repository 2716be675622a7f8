"""Fitting the outcome network to logged transitions, by maximum a posteriori.

The loss is the log-likelihood of the ending, the rewards and the next abstract state, plus the
squared error of the next state's worth. `Rows` has the prior on terms. Open-ended chat needs far
more of it than a bot with a script, so held-out turns set how much.

Each member is kept from a different fold of episodes, so held-out figures cost no second fit.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from nextact_models.simulator.adam import Adam
from nextact_models.simulator.contrasts import find_contrasts
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.frozen import ENDING, MEMBERS, SIGNALS
from nextact_models.simulator.luck import MOST_SMOOTHED, smoothed
from nextact_models.simulator.network import Forecast, OutcomeNetwork
from nextact_models.simulator.rows import Rows
from nextact_models.text.arrays import Floats, Ints

FOLDS = 8

_BATCH = 256
_RATE = 0.03
_RIDGE = 3.5
_REWARD_WEIGHT, _WORTH_WEIGHT = 12.0, 10.0
_FULL_OUTCOMES = 200
"""With fewer, rewards weigh less in proportion: at full weight their luck would pass for skill."""
_FEW_ENDINGS, _MOST_ENDING_WEIGHT = 600, 6.0
"""With fewer, endings weigh more. Else the prior hides even which replies end a dialogue."""
_MOST_STRICTNESS, _STRICTNESS_RATE = 30.0, 0.1
_AGEING = 1.0
_FEWEST_FOR_FOLDS = 40
_STEPS_PER_YIELD = 50


def folds_of(episodes: Ints, rng: np.random.Generator) -> Ints:
    """Each state's fold. A handful of episodes are too few to hold any out."""
    distinct, numbers = np.unique(episodes, return_inverse=True)
    if len(distinct) < _FEWEST_FOR_FOLDS:
        return np.full(len(episodes), FOLDS - 1)
    return rng.permutation(len(distinct))[numbers] % FOLDS


def _outcomes(experience: Experience, events: Ints) -> Floats:
    """What each action led to, from 0 to 1: each abstract state, the end, and what it earned."""
    earned, known = experience.earned, experience.earned[np.isfinite(experience.earned)]
    shares = (earned - known.min(initial=0)) / max(np.ptp(np.append(known, 0)), 1e-6)
    happened = np.column_stack((events[:, None] == np.arange(events.max() + 1), experience.ended))
    happened = np.where(happened.any(axis=1, keepdims=True), happened, np.nan)
    return np.column_stack((happened, shares)).astype(np.float32)


def _weight(signal: int, count: int) -> float:
    """What each of so many sights of a signal weighs."""
    if signal == ENDING:
        return max(1.0, min(_FEW_ENDINGS / count, _MOST_ENDING_WEIGHT))
    return max(1.0, _REWARD_WEIGHT * min(count / _FULL_OUTCOMES, 1))


class Descent:
    """`events` is the abstract state that each state's action led to, or −1."""

    def __init__(
        self,
        experience: Experience,
        events: Ints,
        factors: Floats,
        folds: Ints,
        rng: np.random.Generator,
    ) -> None:
        self.experience, self.events, self.folds, self._rng = experience, events, folds, rng
        self.acted = np.flatnonzero(experience.taken >= 0)
        self.seen = torch.from_numpy(folds != np.arange(MEMBERS)[:, None]).float()
        """Whether each member trains on each state."""
        self.ages = torch.linspace(_AGEING, 0, len(experience))
        widths = experience.states.width, experience.actions.width
        self.network = OutcomeNetwork.new(*widths, factors, int(rng.integers(2**32)))
        sent = experience.actions[experience.taken[self.acted]]
        contrasts = find_contrasts(experience, _outcomes(experience, events))
        self._states = Rows(
            self.network.states, experience.states, experience.families[0], contrasts
        )
        self._actions = Rows(self.network.actions, sent, experience.families[1])
        self.strictness = 1.0
        """What the penalties are multiplied by."""
        self._signals = torch.zeros(MEMBERS, len(experience), SIGNALS)
        self._signal_weights = torch.zeros(len(experience), SIGNALS)
        counts = np.bincount(events[events >= 0], minlength=factors.shape[1])
        self.network.event_bias += torch.from_numpy(np.log(counts + 0.01))
        self._usual_surprises = -np.log((counts + 0.01) / (counts + 0.01).sum())

    def model_rewards(self) -> None:
        """Makes the network learn endings and rewards, starting from their averages."""
        experience, network = self.experience, self.network
        followed = experience.ended | (experience.successors >= 0)
        columns = (
            np.where(followed, experience.ended, np.nan),
            np.where(experience.ended, np.nan, experience.rewards),
            np.where(experience.ended, experience.rewards, np.nan),
            experience.ratings,
        )
        for signal, column in enumerate(columns):
            values = torch.from_numpy(column.astype(np.float32))
            known = values.isfinite() & torch.from_numpy(experience.taken >= 0)
            if known.any():
                least, most = (0.0, 1.0) if signal == ENDING else values[known].aminmax()
                network.least[signal], network.span[signal] = least, most - least
            if network.span[signal] > 1e-6:
                shares = (values[known] - network.least[signal]) / network.span[signal]
                self._signals[:, known, signal] = shares
                self._signal_weights[known, signal] = _weight(signal, len(shares))
                network.head_bias[..., signal] = shares.mean().logit(1e-6)
                if signal != ENDING:
                    newest = np.flatnonzero(known)[-MOST_SMOOTHED:]
                    self._signals[:, newest, signal] = smoothed(
                        experience, newest, shares[-len(newest) :], self.seen[:, newest], self._rng
                    ).clamp(0, 1)

    def forecast_taken(self, states: Ints) -> Forecast:
        experience = self.experience
        actions = experience.actions[experience.taken[states]]
        return self.network.forecast(experience.states[states], actions, ages=self.ages[states])

    def run(self, steps: int, worths: Floats, trust: float = 1.0) -> Iterator[float]:
        """Yields the fraction done.

        `worths` is what each action led to being worth, or NaN, and `trust` weighs their errors.
        """
        network, count = self.network, len(self.acted)
        shrunk = [network.mixing, network.head, network.ageing]
        biases = [network.states_bias, network.mixing_bias, network.head_bias, network.event_bias]
        free = [network.worth_bias, *biases]
        for tensor in (*shrunk, *free):
            tensor.requires_grad_()
        states, actions = self._states, self._actions
        optimisers = Adam([actions.weights, *shrunk], _RIDGE / count), Adam([states.weights, *free])
        targets = torch.from_numpy(worths)
        for step in range(steps):
            batch = self.acted[self._rng.integers(count, size=min(_BATCH, 2 * count))]
            network.states = states.layer().requires_grad_()
            network.actions = actions.layer().requires_grad_()
            torch.autograd.backward(self._loss(batch, targets[batch], trust))
            states.pull(network.states, self.strictness / count)
            actions.pull(network.actions, (self.strictness - 0.5) / count)
            for optimiser in optimisers:
                optimiser.step(_RATE * min((step + 1) / 20, 1, 2 * (1 - step / steps)))
            if step % _STEPS_PER_YIELD == 0:
                yield step / steps
        for tensor in (*shrunk, *free):
            tensor.requires_grad_(False)
        network.states, network.actions = states.layer(), actions.layer()

    def _watch(self, batch: Ints, surprises: Floats) -> None:
        """Tightens the penalties while more is learned by heart than holds on unseen turns."""
        events = self.events[batch]
        unseen = self.folds[batch] == np.arange(MEMBERS)[:, None]
        gains = self._usual_surprises[events] - surprises
        held, seen = gains[unseen & (events >= 0)], gains[~unseen & (events >= 0)]
        if len(held) and len(seen):
            excess = float(seen.mean() - 2 * held.mean())
            moved = self.strictness * math.exp(_STRICTNESS_RATE * max(-1, min(excess - 0.02, 1)))
            self.strictness = max(1.0, min(moved, _MOST_STRICTNESS))

    def _loss(self, batch: Ints, worths: Tensor, trust: float) -> Tensor:
        forecast = self.forecast_taken(batch)
        signals = binary_cross_entropy_with_logits(
            forecast.signals,
            self._signals[:, batch],
            self._signal_weights[batch],
            reduction="none",
        )
        events = torch.from_numpy(self.events[batch])
        chosen = events.clamp(min=0)[:, None].expand(MEMBERS, -1, 1)
        surprise = -forecast.events.log_softmax(2).gather(2, chosen)[..., 0]
        self._watch(batch, surprise.detach().numpy())
        error = (
            forecast.worths.gather(2, chosen)[..., 0] - worths.nan_to_num()
        ) / self.network.unit
        weights = trust * _WORTH_WEIGHT * worths.isfinite()
        moved = (surprise + error.square() * weights) * (events >= 0)
        return ((signals.sum(2) + moved) * self.seen[:, batch]).sum() / len(batch)
