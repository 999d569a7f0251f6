import subprocess
import sys


def test_telemetry_is_never_loaded(tmp_path):
    # This stands in for the real package, so that a failure here sends nothing.
    (tmp_path / "openvino_telemetry.py").write_text("print('loaded')")
    program = "import surefoot.encode.graph_engine; print('ready'); import openvino_telemetry"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, timeout=120
    )
    assert done.stdout.split() == [b"ready", b"loaded"]
