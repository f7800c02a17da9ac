"""ORACLE for any PyTorch model."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, overload

import torch
from torch.optim.optimizer import ParamsT

from . import _native
from ._convert import plain
from .errors import refusal


def _families(found: Any) -> list[torch.Tensor]:
    if isinstance(found, Mapping):
        found = list(found.values())
    families = list(found) if isinstance(found, list | tuple) else [found]
    if not all(isinstance(residuals, torch.Tensor) for residuals in families):
        raise refusal("`constraints` gave something else than tensors", "return the residuals")
    return families


def _drawing(
    constraints: Callable[..., Any], device: torch.device
) -> Callable[[int, int], Callable[[], list[torch.Tensor]]]:
    """Makes the residuals of one draw repeat, since ORACLE compares them at several parameters."""
    parameters = inspect.signature(constraints).parameters.values()
    taken = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    if taken > 2:
        raise refusal(f"`constraints` takes {taken} arguments", "let it take (rows, generator)")
    gpus = [device] if device.type == "cuda" else []

    def draw(rows: int, seed: int) -> Callable[[], list[torch.Tensor]]:
        def residuals() -> list[torch.Tensor]:
            with torch.random.fork_rng(gpus):
                torch.default_generator.manual_seed(seed)
                for gpu in gpus:
                    torch.cuda.default_generators[gpu.index].manual_seed(seed)
                found = constraints(*(rows, torch.default_generator)[:taken])
                return _families(found() if callable(found) else found)

        return residuals

    return draw


class Oracle(torch.optim.Optimizer):
    """A base optimizer whose steps are corrected where they raise the constraints' residuals.

    Args:
        params: One group of parameters, already of their final type and on their device.
        constraints: Returns the residuals that should vanish: a tensor, or one for each family. It
            may take `rows`, about how many points to draw in all, and then a `torch.Generator`.
            PyTorch's random numbers repeat within one draw, and it must use no others. Take
            derivatives with `create_graph=True`.
        base: "sgd", "adam", "soap" or "kron". Those of `torch.optim` do not tell their metric.
        base_options: The constants of a problem file's table of that name.
        options: Those of [oracle], as `rows=256`.

    Attributes:
        corrected: Whether the last step was corrected.
    """

    def __init__(
        self,
        params: ParamsT,
        constraints: Callable[..., Any],
        base: str = "adam",
        lr: float = 1e-3,
        *,
        seed: int = 0,
        base_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if not lr >= 0:
            raise refusal(f"`lr` is {lr}", "give a rate that is not negative")
        super().__init__(params, {"lr": lr})
        tensors = self.param_groups[0]["params"]
        settings = {"train": {"optimizer": base}, base: base_options, "oracle": options}
        draw = _drawing(constraints, tensors[0].device)
        self._native = _native.Oracle(tensors, draw, plain(settings), seed)
        self._base = base
        self._trained = [tensor.requires_grad for tensor in tensors]
        self.corrected = False

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Only the first is taken, since ORACLE corrects one step of all parameters."""
        if self.param_groups:
            raise refusal("ORACLE takes one group of parameters", "pass them all in one list")
        if others := sorted(param_group.keys() - {"params", "param_names", "lr", "initial_lr"}):
            raise refusal(
                f"ORACLE reads only `lr` from a group, not {', '.join(others)}",
                "give the base optimizer's constants in `base_options`",
            )
        super().add_param_group(param_group)

    @overload
    def step(self, closure: None = None) -> None: ...
    @overload
    def step(self, closure: Callable[[], float]) -> float: ...
    def step(self, closure: Callable[[], float] | None = None) -> float | None:
        """Steps along the gradients that `backward()` left, and corrects that step."""
        if self._trained != [tensor.requires_grad for tensor in self.param_groups[0]["params"]]:
            raise refusal(
                "parameters were frozen or unfrozen since this Oracle was made", "make a new one"
            )
        with torch.enable_grad():
            loss = closure() if closure else None
        with torch.no_grad():
            self.corrected = self._native.step(float(self.param_groups[0]["lr"]))
        return loss

    def state_dict(self) -> dict[str, Any]:
        """The base optimizer's moments and ORACLE's controls, under `state[base]`."""
        return super().state_dict() | {"state": {self._base: self._native.state()}}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Carries on from a `state_dict` of the same base and seed, bit for bit."""
        if self._base not in state_dict["state"]:
            raise refusal(f"this is no state of ORACLE around {self._base}", "name its own base")
        super().load_state_dict(state_dict | {"state": {}})
        self._native.restore(state_dict["state"][self._base])
