"""Run one node of a Ray cluster on loopback until it is killed: `ray_node.py PORT head|second`.

`ray start` will not put a second node on loopback. Its head also asks the clouds' metadata addresses where it
is, and reports to Ray's makers, even with usage statistics off. A test must not leave the machine.
"""

import os
import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.services import wait_for_node

if __name__ == "__main__":
    port, name = sys.argv[1:]
    os.environ.update(NODE=name, NODE_GROUP=str(os.getpgrp()))
    Node.start_api_server = lambda *_, **__: None  # The process that does the asking and reporting.
    role = {"gcs_server_port": int(port)} if name == "head" else {"gcs_address": f"127.0.0.1:{port}"}
    settings = RayParams(
        node_ip_address="127.0.0.1",
        num_cpus=1,
        num_gpus=1,  # Only claimed: the stand-ins never touch it.
        object_store_memory=100 << 20,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=None,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        **role,
    )
    node = Node(settings, head=name == "head", spawn_reaper=False)
    wait_for_node(node.gcs_address, node.plasma_store_socket_name, 120)
    print("ready", flush=True)
    signal.pause()
