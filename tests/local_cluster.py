"""A real Ray cluster of two nodes, which speaks only on loopback."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock


@contextmanager
def two_nodes():
    """Gives the address. Ray must not be imported earlier, since it reads its settings once."""
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Even with statistics off, Ray reports that they are off, and asks cloud metadata
        # services where it runs unless it finds this file.
        (Path(home) / "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "none",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this means loopback
        }
        with mock.patch.dict(os.environ, settings):
            from ray.cluster_utils import Cluster

            cluster = Cluster()
            try:
                for _ in range(2):
                    cluster.add_node(num_cpus=1, include_dashboard=False)
                yield cluster.address
            finally:
                cluster.shutdown()
