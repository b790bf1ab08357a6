"""Stops a job that pays for a GPU and cannot use it. Left alone, torch falls back to the CPU."""

import os

import torch

from painwatch.errors import PainwatchError


def require_cuda(instance: str) -> None:
    try:
        # Real work: a GPU that this build of torch has no kernels for still counts as available.
        ones = torch.ones(1, 1, 4, 4, device=f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
        torch.conv2d(ones @ ones, ones).item()
    except Exception as error:  # its class depends on the fault and on the build
        raise PainwatchError(
            f"{instance} has a GPU, but CUDA does not work, so training would run on the CPU. "
            f"Choose another --instance. torch {torch.__version__} says: {error}"
        ) from error
