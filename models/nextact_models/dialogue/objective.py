"""What a dialogue is worth. Training, online learning and evidence all ask here."""

from msgspec import Struct

from nextact_models.dialogue.history import Turn


class Objective(Struct, frozen=True, kw_only=True):
    """worth = Σ (w_reward · reward − w_cost · cost) over turns  +  w_rating · (rating − 3) / 2"""

    reward: float = 1.0
    cost: float = 1.0
    rating: float = 1.0
    discount: float = 0.95
    """Used in learning alone. Reports are undiscounted."""

    def of_turn(self, turn: Turn) -> float:
        return self.reward * (turn.reward or 0.0) - self.cost * turn.cost

    def of_rating(self, rating: float) -> float:
        return self.rating * (rating - 3.0) / 2.0
