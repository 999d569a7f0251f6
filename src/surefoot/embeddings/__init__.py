"""The main job on embeddings that the user brings. It needs only the base install."""

from surefoot.embeddings.estimator import FewShotClassifier

__all__ = ["FewShotClassifier"]
