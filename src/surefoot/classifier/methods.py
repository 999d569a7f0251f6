"""The one table of `--method` names, with what each method can do."""

from dataclasses import dataclass

from surefoot.adapt.baselines.gradient import ClipAdapter, GradientHead, TipAdapterF
from surefoot.adapt.baselines.kernel import ProKeR, TipAdapter
from surefoot.adapt.baselines.linear import Gda, LinearProbe
from surefoot.adapt.baselines.transclip import TransClip
from surefoot.adapt.default import DefaultHead
from surefoot.adapt.head import FewShotHead
from surefoot.adapt.svl import SvlAdapter, SvlAdapterAuto
from surefoot.adapt.zero_shot import ZeroShot
from surefoot.errors import InputError, choose
from surefoot.train.prompts import TUNERS


@dataclass(frozen=True)
class Method:
    """A way to fit a classifier.

    Attributes:
        head: What it fits on cached features. None for a prompt tuner, which trains the encoders.
        from_names: It needs no examples.
        uses_pool: It learns from unlabelled images.
        reads_ssl: It reads the self-supervised encoder too.
    """

    head: type[FewShotHead] | None
    from_names: bool = False
    uses_pool: bool = False
    reads_ssl: bool = False

    @property
    def by_gradient(self) -> bool:
        """Whether its head is trained with PyTorch, and so can use the PID controller."""
        return self.head is not None and issubclass(self.head, GradientHead)


TABLE = {
    "auto": Method(DefaultHead, from_names=True, uses_pool=True, reads_ssl=True),
    "zero-shot": Method(ZeroShot, from_names=True),
    "linear-probe": Method(LinearProbe),
    "tip-adapter": Method(TipAdapter),
    "gda": Method(Gda),
    "proker": Method(ProKeR),
    "transclip": Method(TransClip, from_names=True, uses_pool=True),
    "clip-adapter": Method(ClipAdapter),
    "tip-adapter-f": Method(TipAdapterF),
    "svl-adapter": Method(SvlAdapter, from_names=True, uses_pool=True, reads_ssl=True),
    "svl-adapter-auto": Method(SvlAdapterAuto, from_names=True, uses_pool=True, reads_ssl=True),
    **dict.fromkeys(TUNERS, Method(None)),
}
HEAD_METHODS = {name: method.head for name, method in TABLE.items() if method.head}
PROMPT_TUNERS = tuple(name for name in TABLE if name not in HEAD_METHODS)
FROM_NAMES = tuple(name for name, method in TABLE.items() if method.from_names)
BY_GRADIENT = tuple(name for name, method in TABLE.items() if method.by_gradient)


def create_head(method: str, *, pid: bool = False) -> FewShotHead:
    """An unfitted head for a `--method` name.

    Args:
        pid: Train under the PID controller, in place of plain cross-entropy.
    """
    head = choose(HEAD_METHODS, method, "method")
    if issubclass(head, GradientHead):
        from surefoot.train.adapters import AdapterTrainer

        return head(trainer=AdapterTrainer(pid=pid))
    check_pid(method, pid)
    return head()


def check_pid(method: str, pid: bool) -> None:
    """Refuse the PID controller for a method that has no use for it."""
    if pid and method not in BY_GRADIENT:
        raise InputError(
            f"The method {method} has no head that is trained by gradient. "
            f"--pid needs one of these methods: {', '.join(BY_GRADIENT)}."
        )
