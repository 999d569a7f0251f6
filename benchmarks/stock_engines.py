"""SigLIP in int8 by each runtime's stock route, run one image to a core. Needs the peers extra."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

CORES = len(os.sched_getaffinity(0))
# Both runtimes would otherwise report their use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None


class Pooled(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x).pooler_output


def on_every_core(usual, run):
    def embed(paths):
        with ThreadPoolExecutor(CORES) as pool:
            return np.vstack(list(pool.map(lambda path: run(usual.pixels([path]).numpy()), paths)))

    return embed


def onnx_runtime(usual, folder):
    """Traced with PyTorch, then quantised dynamically."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    traced, quantised = folder / "traced.onnx", folder / "int8.onnx"
    example = (torch.zeros(1, 3, 224, 224),)
    torch.onnx.export(Pooled(usual.model).eval(), example, traced, input_names=["x"], dynamo=False)
    quantize_dynamic(traced, quantised, op_types_to_quantize=["MatMul"], per_channel=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(quantised, options)
    return on_every_core(usual, lambda pixels: session.run(None, {"x": pixels})[0])


def open_vino(usual, samples):
    """Converted from PyTorch, then quantised by NNCF, which calibrates on the samples."""
    import nncf
    import openvino

    pixels = [usual.pixels([path]).numpy() for path in samples]
    model = openvino.convert_model(
        Pooled(usual.model).eval(), example_input=pixels[0], input=pixels[0].shape
    )
    model = nncf.quantize(model, nncf.Dataset(pixels), model_type=nncf.ModelType.TRANSFORMER)
    compiled = openvino.compile_model(model, "CPU", {"NUM_STREAMS": CORES})
    return on_every_core(usual, lambda image: compiled.create_infer_request().infer(image)[0])
