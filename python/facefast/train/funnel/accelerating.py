"""What training does differently on faster hardware. The nets are so small that a GPU would else
spend its time waiting: for samples, and for Python to start each of a step's short operations."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Libraries choose their methods and take their memory in the first steps, which cannot be recorded.
_TRIAL_STEPS = 3


@cache
def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def tensor(values: NDArray[np.generic]) -> Tensor:
    return torch.from_numpy(values).to(device())


def is_cuda() -> bool:
    return device().type == "cuda"


@cache
def has_16_bits() -> bool:
    """Whether the device multiplies faster in bfloat16."""
    on_cpu = device().type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return is_cuda() or on_cpu


def in_16_bits() -> AbstractContextManager[object]:
    """For the layers, whose values the engine rounds to 7 bits anyway."""
    return torch.autocast(device().type, torch.bfloat16, has_16_bits(), cache_enabled=False)


def repeated(step: Callable[[], object], times: int) -> Iterator[object]:
    """Runs a step that takes all that changes from tensors of fixed shapes, and reads none back.
    On a GPU it is recorded once, and played again."""
    if not is_cuda() or times <= _TRIAL_STEPS:
        yield from (step() for _ in range(times))
        return
    torch.backends.cudnn.benchmark = True
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        yield from (step() for _ in range(_TRIAL_STEPS))
        with torch.cuda.graph(graph, stream=stream):
            step()
    for _ in range(times - _TRIAL_STEPS):
        graph.replay()
        yield None
    torch.cuda.synchronize()
