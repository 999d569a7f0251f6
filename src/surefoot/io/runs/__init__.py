"""A run: its table of predictions, and the sidecar with all that the table leaves out."""

from surefoot.io.runs.images import check_images, replaced_images
from surefoot.io.runs.run import Run
from surefoot.io.runs.sidecar import read_run, write_run

__all__ = ["Run", "check_images", "read_run", "replaced_images", "write_run"]
