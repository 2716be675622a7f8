"""Adam (Kingma and Ba, 2015) on torch's fused kernel.

Building one of torch's optimiser classes imports its compiler, which takes longer than a small
training does.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """`decay` is an L2 penalty. With `decoupled` it is AdamW's weight decay instead."""

    def __init__(
        self,
        tensors: Sequence[Tensor],
        decay: float = 0.0,
        *,
        decoupled: bool = False,
        memory: float = 0.99,
    ) -> None:
        self.tensors, self.decay = list(tensors), decay
        self._decoupled, self._memory = decoupled, memory
        self._means = [torch.zeros_like(each) for each in tensors]
        self._squares = [torch.zeros_like(each) for each in tensors]
        self._steps = [torch.zeros(()) for _ in tensors]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Follows the gradients, and clears them."""
        adam(
            self.tensors,
            [torch.zeros_like(each) if each.grad is None else each.grad for each in self.tensors],
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            decoupled_weight_decay=self._decoupled,
            amsgrad=False,
            beta1=0.9,
            beta2=self._memory,
            lr=rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
        for each in self.tensors:
            each.grad = None
