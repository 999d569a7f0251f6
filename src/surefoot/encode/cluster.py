"""Encoding on a Ray cluster, through the same pipeline as on one machine."""

import logging
import os
from collections.abc import Generator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from surefoot.encode.pipeline import Encoded, Pipeline, Request
from surefoot.encode.runtime import Runtime
from surefoot.encode.tower import Tower
from surefoot.errors import InputError

IMAGES_PER_TASK = 64  # what a lost worker has to do again
MAX_TASKS = 20_000  # in one plan, whose bookkeeping stays on this machine


def encode_on_ray(
    address: str, towers: Sequence[Tower], runtime: Runtime, requests: Sequence[Request]
) -> Generator[Encoded, None, None]:
    """Encode files that every worker sees under the same paths. Results come in any order."""
    if find_spec("ray") is None:
        raise InputError('--ray needs the ray extra. In the Surefoot folder: pip install ".[ray]"')
    import ray

    connected = ray.is_initialized()
    if not connected:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"Cannot reach a Ray cluster at {address}: {error}") from error
    try:
        for start in range(0, len(requests), IMAGES_PER_TASK * MAX_TASKS):
            yield from _run(towers, runtime, requests[start : start + IMAGES_PER_TASK * MAX_TASKS])
    finally:
        if not connected:
            ray.shutdown()


def _run(
    towers: Sequence[Tower], runtime: Runtime, requests: Sequence[Request]
) -> Generator[Encoded, None, None]:
    import ray

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)

    resource = "CPU" if runtime.device == "cpu" else "GPU"
    tasks = -(-len(requests) // IMAGES_PER_TASK)
    workers = min(int(ray.cluster_resources().get(resource, 0)), tasks)
    if not workers:
        raise InputError(f"The Ray cluster has no {resource}. On CPUs, use --precision int8.")
    rows = [{"request": ray.cloudpickle.dumps(request)} for request in requests]
    files = ray.data.from_items(rows, override_num_blocks=tasks)
    results = files.map_batches(
        _Worker,
        fn_constructor_args=(towers, runtime),
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=1,
        num_gpus=int(resource == "GPU"),
    )
    by_digest = {request.picture.digest: request.picture for request in requests}
    for row in results.iter_rows():
        picture, failure = by_digest[row["digest"]], row["failure"] or None
        # If this machine can read the file, the cluster is at fault and nothing is skipped.
        if row["unseen"] and os.access(picture.name, os.R_OK):
            raise InputError(
                f"A Ray worker cannot read {picture.name}. Share its folder with every node."
            )
        yield Encoded(picture.digest, load(row["views"]), failure)


class _Worker:
    """One core's or one GPU's pipeline. Ray restarts it, and repeats its task, if it dies."""

    def __init__(self, towers: Sequence[Tower], runtime: Runtime) -> None:
        self._pipeline = Pipeline(towers, runtime, streams=1 if runtime.device == "cpu" else None)

    def __call__(self, batch: Any) -> Any:
        import pyarrow
        from ray.cloudpickle import loads

        requests = [loads(request) for request in batch["request"].to_pylist()]
        return pyarrow.Table.from_pylist(
            [
                {
                    "digest": result.digest,
                    "views": save({v: np.ascontiguousarray(x) for v, x in result.views.items()}),
                    "failure": result.failure or "",
                    "unseen": bool(result.failure) and not os.access(picture.name, os.R_OK),
                }
                for (picture, _), result in zip(requests, self._pipeline.run(requests), strict=True)
            ]
        )
