"""The class that rebuilds each kind of stored part. Each is imported only if a model has it."""

from pkgutil import resolve_name
from typing import Any

from surefoot._utils.part import Part
from surefoot.adapt import Head
from surefoot.adapt.tuned.head import TunedHead
from surefoot.classifier.methods import HEAD_METHODS
from surefoot.errors import InputError

TOWERS = {
    "vision-language": "surefoot.encode.towers:ClipImageTower",
    "shortened-vision-language": "surefoot.encode.shortened:ShortenedTower",
    "prompted-vision-language": "surefoot.train.prompts.tower:PromptedTower",
    "dinov2": "surefoot.encode.towers:DinoTower",
    "resnet": "surefoot.encode.towers:ResNetTower",
    "simclr": "surefoot.train.simclr.tower:SimclrTower",
    "network": "surefoot.train.network_tower:NetworkTower",
}
TEXT_SIDES = {
    "template": "surefoot.encode.text:TextSide",
    "prompts": "surefoot.train.prompts.text_side:PromptedText",
}
HEADS = {**HEAD_METHODS, "network": "surefoot.adapt.network_head:NetworkHead"}


def class_of(part: Part, table: dict[str, Any]) -> Any:
    """The class in `table` whose `from_part` reads `part`."""
    if part.kind not in table:
        raise InputError(f"The model has a part of unknown kind {part.kind!r}. Upgrade Surefoot.")
    found = table[part.kind]
    return resolve_name(found) if isinstance(found, str) else found


def head_of(part: Part, text_side: Any) -> Head:
    """The stored head. A tuned one also reads the model's text side."""
    if part.kind == TunedHead.name:
        return TunedHead.from_part(part, text_side)
    return class_of(part, HEADS).from_part(part)
