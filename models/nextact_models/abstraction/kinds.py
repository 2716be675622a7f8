"""Every kind of abstraction that a policy version can hold.

Each has a `kind`, the `names` of its states, the `factors` that make up each state, and
`classify`, which gives the abstract state of each situation in a reading.
"""

from nextact_models.abstraction.acts import Acts
from nextact_models.abstraction.clusters import Clusters
from nextact_models.abstraction.factored import Factors
from nextact_models.abstraction.features import ByFeatures

Abstraction = Acts | ByFeatures | Clusters | Factors
