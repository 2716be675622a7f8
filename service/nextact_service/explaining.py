from typing import TYPE_CHECKING

from pydantic import BaseModel

from nextact_models.dialogue.situation import Situation

if TYPE_CHECKING:
    from nextact_models.policy.protocol import Policy


class Explanation(BaseModel):
    pass


def explain(policy: "Policy", situation: Situation) -> Explanation:
    return Explanation()
