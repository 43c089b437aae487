"""A torchrun worker that adds a number to those of the others, and writes down what it saw."""

import os
from pathlib import Path

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()
total = torch.tensor([rank + 1])
dist.all_reduce(total)
cores = sorted(os.sched_getaffinity(0))
gpus = os.environ["CUDA_VISIBLE_DEVICES"]
Path(f"worker-{rank}").write_text(f"rank={rank} of {dist.get_world_size()} sum={total.item()} cores={cores} gpus={gpus}\n")
dist.barrier()
