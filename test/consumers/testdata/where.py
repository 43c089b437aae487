"""A torchrun worker that writes down where Slurm ran it."""

from os import environ
from pathlib import Path

line = "rank={RANK} of {WORLD_SIZE} on {SLURMD_NODENAME} gpus={CUDA_VISIBLE_DEVICES}\n"
Path("worker-" + environ["RANK"]).write_text(line.format_map(environ))
