"""A first layer as it is fitted: a row for each input, with a prior that knows of families.

    the row of a term = the row of its family + a row of its own

A row that stands alone has a concave group lasso, which silences the terms that explain nothing.
Without it the network tells dialogues apart by their chit-chat, and learns their noise by heart.

That lasso hardly holds a row that has proved itself, so each wording of a reply would go on to
learn noise of its own. The own rows of a family therefore share one matrix Student prior, which
charges for each direction in which they differ. Wordings of one reply differ in none, and nine
answers that name three departments differ in two. Directions that counting has already shown, the
`contrasts`, cost little.
"""

import numpy as np
import torch
from scipy.sparse import csc_array
from torch import Tensor

from nextact_models.simulator.experience import Inputs
from nextact_models.simulator.frozen import MEMBERS
from nextact_models.text.arrays import Floats, owners_of

_LASSO, _LASSO_GROWTH, _KNEE = 4.0, 0.7, 0.3
_STUDENT, _STUDENT_SCALE, _CONTRAST = 0.7, 0.1, 3.5
_LARGE_FAMILY = 12
"""Beyond so many terms, chance pulls harder on a direction, with the root of their number."""


class Rows:
    """`families` has a column for each family: what its row counts for in each input's."""

    def __init__(
        self,
        first: Tensor,
        inputs: Inputs,
        families: csc_array | None,
        contrasts: Floats | None = None,
    ) -> None:
        if families is None:
            families = csc_array((len(first), 0), dtype=np.float32)
        if contrasts is None:
            contrasts = np.zeros((families.nnz, 0), np.float32)
        uses = inputs.uses
        shared = (uses @ (families > 0)).clip(max=len(inputs))
        self._families = families[:, shared > 0]
        self._gathering = self._families.T
        # The pull of mere chance on a row grows with the root of its uses, so its penalty does.
        roots = torch.from_numpy(np.concatenate((uses, shared[shared > 0]))).float().sqrt()
        self._lasso = (_LASSO + _LASSO_GROWTH * roots)[:, None, None]

        starts, sizes = self._families.indptr[:-1], np.diff(self._families.indptr)
        members = torch.from_numpy(self._families.indices).long()
        contrasts = contrasts[(shared > 0)[owners_of(families.indptr)]]
        self._by_size: list[tuple[Tensor, Tensor, Tensor]] = []
        for size in np.unique(sizes).tolist():
            places = starts[sizes == size, None] + np.arange(size)
            alike, seen = members[places], torch.from_numpy(contrasts[places])
            prior = _STUDENT * max(size / _LARGE_FAMILY, 1) ** 0.5
            lasso = self._lasso[alike].mean(1, keepdim=True)
            self._by_size.append((alike, prior * lasso, _whitening(seen)))
        self._lasso[members] = 0
        # A family starts from other random numbers than its first member does.
        self.weights = torch.cat((first, first[members[starts]].flip(1)))
        """The own rows, and then the families'."""
        self.weights[members] /= 2

    def layer(self) -> Tensor:
        """A row for each input."""
        own, shared = np.split(self.weights.numpy(), [self._families.shape[0]])
        return torch.from_numpy(own + self._families @ shared)

    def pull(self, layer: Tensor, strength: float) -> None:
        """Takes over the gradient of the layer, and adds the priors', for each member apart."""
        assert layer.grad is not None
        shared = torch.from_numpy(self._gathering @ layer.grad.numpy())
        self.weights.grad = torch.cat((layer.grad, shared))
        shape = len(self.weights), MEMBERS, -1
        rows, pulls = self.weights.view(shape), self.weights.grad.view(shape)
        # The gradient of Σ knee · log(1 + ‖row‖ / knee).
        norms = torch.linalg.vector_norm(rows, dim=2, keepdim=True) + 1e-3
        pulls.addcmul_(rows, strength * self._lasso / (norms * (1 + norms / _KNEE)))
        for members, prior, whitening in self._by_size:
            own = whitening @ rows[members].transpose(1, 2)
            pulls[members] += strength * prior * (whitening @ _student(own)).transpose(1, 2)


def _whitening(contrasts: Tensor) -> Tensor:
    """For each family, the inverse root of the scale matrix of its terms."""
    variances, axes = torch.linalg.eigh(contrasts @ contrasts.mT)
    scales = (_STUDENT_SCALE**2 + _CONTRAST**2 * variances.clamp(min=0)).sqrt()
    whitening: Tensor = (axes / scales[:, None] @ axes.mT)[:, None]
    return whitening


def _student(rows: Tensor) -> Tensor:
    """The gradient of log det(R Rᵀ + I) / 2, by way of R's shorter side."""
    if rows.shape[-2] > rows.shape[-1]:
        return _student(rows.mT).mT
    spread = rows @ rows.mT + torch.eye(rows.shape[-2])
    gradient: Tensor = torch.linalg.solve(spread, rows)
    return gradient
