"""Prints how many one-GPU placement groups Ray creates and removes a second, on eight 8-GPU nodes.

Ray's API server asks cloud metadata addresses about the machine, even with usage statistics off.
This script keeps that process from starting by replacing a private method, so it runs only on the
version for which that is known to work, and only under test/rigs/loopback.
"""

import os
import socket
import sys
import time
from pathlib import Path

RAY_VERSION = "2.54.0"
NODES, CARDS = 8, 8

if "RIG_DIR" not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("Run this under test/rigs/loopback, where the only network is loopback.")

home = os.environ["RIG_DIR"]
os.environ.update(
    HOME=home,
    RAY_TMPDIR=home,
    RAY_USAGE_STATS_ENABLED="0",
    RAY_enable_metrics_collection="0",
    RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO="0",
    # Otherwise Ray replaces 127.0.0.1 by an address that it detects.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    # Without these, Ray asks a metadata address about any TPU that it finds.
    TPU_ACCELERATOR_TYPE="none",
    TPU_NAME="none",
    TPU_WORKER_ID="0",
    TPU_TOPOLOGY="none",
)
for variable in ("RAY_ADDRESS", "CUDA_VISIBLE_DEVICES"):
    os.environ.pop(variable, None)
# Without this file, Ray asks metadata addresses which cloud it is on.
Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")

import ray  # It reads the environment as it loads.
from ray.cluster_utils import Cluster
from ray.util.placement_group import placement_group, remove_placement_group

if ray.__version__ != RAY_VERSION:
    sys.exit(f"This is Ray {ray.__version__}. Check that the override below still holds, then change RAY_VERSION.")
ray._private.node.Node.start_api_server = lambda self, **_: None


def start_cluster() -> None:
    """Starts a head with no resources, and the nodes. They end with the rig."""
    common = dict(node_ip_address="127.0.0.1", object_store_memory=80 << 20, include_dashboard=False)
    cluster = Cluster()
    cluster.add_node(num_cpus=0, num_gpus=0, no_monitor=True, include_log_monitor=False, **common)
    for _ in range(NODES):
        cluster.add_node(num_cpus=CARDS, num_gpus=CARDS, **common)
    cluster.wait_for_nodes()
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False, logging_level="error")


def rate(at_once: int, seconds: float) -> float:
    """Creates so many groups, waits for them and removes them, again and again."""
    cycles, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        groups = [placement_group([{"GPU": 1}], "PACK") for _ in range(at_once)]
        if not all(group.wait(60) for group in groups):
            raise TimeoutError("a group was not placed")
        for group in groups:
            remove_placement_group(group)
        cycles += at_once
    return cycles / (time.perf_counter() - start)


start_cluster()
rate(1, 5)  # The nodes' agents are still loading.
print(max(rate(at_once, 3) for at_once in (1, 8, 32)))
