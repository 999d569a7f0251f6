"""The main job: encode, adapt, calibrate, estimate."""

from importlib.util import find_spec

from surefoot.errors import InputError

for _module in ("PIL", "pillow_heif", "filelock", "flask", "onnxruntime", "torch", "transformers"):
    if find_spec(_module) is None:
        raise InputError(
            f"Images need the vision extra, and {_module} is missing. "
            'In the Surefoot folder, run: pip install ".[vision]"'
        )

from surefoot.classifier.classifier import Classifier  # noqa: E402
from surefoot.classifier.model import Model  # noqa: E402
from surefoot.classifier.results import Predictions  # noqa: E402
from surefoot.classifier.settings import Settings  # noqa: E402

__all__ = ["Classifier", "Model", "Predictions", "Settings"]
