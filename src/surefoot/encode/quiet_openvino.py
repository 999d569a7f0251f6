"""OpenVINO, imported so that it reports nothing.

Importing it sends a usage event, unless its telemetry package is missing. It then uses a stub.
"""

import sys

sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
try:
    import openvino
    from openvino import opset13 as ops
finally:
    if sys.modules["openvino_telemetry"] is None:
        del sys.modules["openvino_telemetry"]

__all__ = ["openvino", "ops"]
