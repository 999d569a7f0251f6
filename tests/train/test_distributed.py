"""Two processes under DistributedDataParallel. This file is also the script that each one runs."""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch
from torch import distributed, nn

from surefoot.train import GradientDecayLoss, PIDController


def train(rank=None):
    torch.manual_seed(0)
    features, labels = 5 * torch.randn(80, 4), torch.randint(3, (80,))
    network = nn.Linear(4, 3)
    wrapped = network if rank is None else nn.parallel.DistributedDataParallel(network)
    optimizer, loss = torch.optim.SGD(network.parameters(), lr=0.01), GradientDecayLoss()
    controller = PIDController(loss, optimizer, period=1)
    batch = {None: slice(40), 0: slice(20), 1: slice(20, 40)}[rank]
    held = {None: slice(40, 80), 0: slice(40, 47), 1: slice(47, 80)}[rank]  # uneven on purpose
    for _ in range(3):
        optimizer.zero_grad()
        loss(wrapped(features[batch]), labels[batch]).backward()
        optimizer.step()
        controller.update(network(features[held]), labels[held])
    return [loss.beta, *network.weight.flatten().tolist()]


def test_two_processes_agree_with_each_other_and_with_one(tmp_path):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    workers = [
        subprocess.Popen(
            [sys.executable, __file__, str(rank), (tmp_path / "store").as_uri()],
            env=os.environ | {"GLOO_SOCKET_IFNAME": loopback},
            stdout=subprocess.PIPE,
        )
        for rank in range(2)
    ]
    try:
        first, second = (worker.communicate(timeout=300)[0].splitlines()[-1] for worker in workers)
    finally:
        for worker in workers:
            worker.kill()
            worker.wait(timeout=60)
    assert first == second
    assert json.loads(first) == pytest.approx(train(), rel=1e-4)
    assert json.loads(first)[0] > 2


if __name__ == "__main__":
    distributed.init_process_group("gloo", sys.argv[2], rank=int(sys.argv[1]), world_size=2)
    print(json.dumps(train(distributed.get_rank())))
    distributed.destroy_process_group()
