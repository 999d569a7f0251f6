"""Every `--method` by name: the heads of `adapt`, and those that `train` fits by gradient."""

from surefoot.adapt import HEADS, Head
from surefoot.adapt.baselines.gradient import ClipAdapter, GradientHead, TipAdapterF
from surefoot.adapt.svl import SvlAdapter, SvlAdapterAuto
from surefoot.errors import InputError, choose

GRADIENT_HEADS: dict[str, type[GradientHead]] = {
    "clip-adapter": ClipAdapter,
    "tip-adapter-f": TipAdapterF,
    "svl-adapter": SvlAdapter,
    "svl-adapter-auto": SvlAdapterAuto,
}
METHODS: dict[str, type[Head]] = {**HEADS, **GRADIENT_HEADS}
# The methods that need no examples.
FROM_NAMES = ("auto", "zero-shot", "transclip", "svl-adapter", "svl-adapter-auto")


def create_head(method: str, *, pid: bool = False) -> Head:
    """An unfitted head for a `--method` name.

    Args:
        pid: Train under the PID controller, in place of plain cross-entropy.
    """
    head = choose(METHODS, method, "method")
    if issubclass(head, GradientHead):
        from surefoot.train.adapters import AdapterTrainer

        return head(trainer=AdapterTrainer(pid=pid))
    if pid:
        raise InputError(
            f"The method {method} is not trained by gradient, so it cannot use the PID "
            f"controller. These can: {', '.join(GRADIENT_HEADS)}."
        )
    return head()
