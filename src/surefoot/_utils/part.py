"""The stored form of anything fitted."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Part:
    """Plain data from which a fitted object is rebuilt, without pickle.

    Attributes:
        kind: The object's name in its family's table.
        settings: Anything that JSON can hold.
        arrays: Numeric arrays by name.
        parts: The objects that this one contains.
    """

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    parts: dict[str, "Part"] = field(default_factory=dict)
