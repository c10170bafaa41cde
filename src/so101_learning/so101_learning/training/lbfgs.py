"""L-BFGS on a whole data set at once."""

from collections.abc import Callable, Iterable

import torch


def minimise(parameters: Iterable[torch.Tensor], loss: Callable[[], torch.Tensor], iterations: float) -> None:
    optimiser = torch.optim.LBFGS(
        list(parameters), max_iter=max(round(iterations), 5), history_size=20, line_search_fn="strong_wolfe"
    )

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value.detach()

    optimiser.step(closure)
