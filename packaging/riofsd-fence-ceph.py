#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""For riofsd --fence: cuts a gateway's mount off from CephFS, for good."""

import argparse
import json
import os
import re
import sys
from typing import NoReturn

# "client evict" would keep a mount out for an hour, and a host can be frozen for longer.
TEN_YEARS = 10 * 365 * 86400


def fail(why: str) -> NoReturn:
    sys.exit(f"riofsd-fence-ceph: {why}")


def client_to_fence() -> str:
    target = os.environ.get("RIO_FENCE_CEPH_CLIENT", "")
    if not re.fullmatch("client[0-9]+", target):
        host = os.environ.get("RIO_FENCE_HOST", "an unknown host")
        fail(f"the gateway on {host} has no kernel mount of CephFS")
    if target == os.environ.get("RIO_OWN_CEPH_CLIENT"):
        fail("both gateways use one mount of CephFS; give each its own, with the option noshare")
    return target.removeprefix("client")


def output_of(what: str, result: tuple[int, bytes, str]) -> bytes:
    status, output, text = result
    if status:
        fail(f"cannot {what}: {text or os.strerror(-status)}")
    return output


# Clients wait meanwhile, and the program "ceph" takes several times as long as its libraries.
def fence(client: str, file_system: str, user: str, conf: str | None) -> None:
    try:
        import cephfs  # type: ignore[import-not-found, unused-ignore]
        import rados  # type: ignore[import-not-found, unused-ignore]
    except ImportError as error:
        fail(f"{error}; install ceph-common")

    try:
        cluster = rados.Rados(rados_id=user, conffile=conf or rados.Rados.DEFAULT_CONF_FILES)
        cluster.connect()
        servers = cephfs.LibCephFS(rados_inst=cluster)
        servers.init()
    except (rados.Error, cephfs.Error) as error:
        fail(f"cannot reach Ceph as client.{user}: {error}")

    # A client that the MDS does not list has unmounted, or has been evicted already.
    command = json.dumps({"prefix": "client ls", "filters": [f"id={client}"], "format": "json"})
    sessions = output_of(f"list the clients of {file_system}",
                         servers.mds_command(f"{file_system}:0", command, b""))
    # Each MDS then evicts the client, and makes the next holder of its capabilities wait until
    # the OSDs refuse it.
    for session in json.loads(sessions):
        address = session["inst"].split()[1]
        command = json.dumps({"prefix": "osd blocklist", "blocklistop": "add", "addr": address,
                              "expire": float(TEN_YEARS)})
        output_of(f"put {address} on the blocklist", cluster.mon_command(command, b""))
        print(f"riofsd-fence-ceph: client{client} at {address} is on the blocklist")
    servers.shutdown()


parser = argparse.ArgumentParser(prog="riofsd-fence-ceph", description=__doc__)
parser.add_argument("file_system", metavar="FILE-SYSTEM")
parser.add_argument("--id", default="admin", metavar="USER", help="Ceph's user (admin)")
parser.add_argument("--conf", metavar="FILE", help="in the place of /etc/ceph/ceph.conf")
arguments = parser.parse_args()
fence(client_to_fence(), arguments.file_system, arguments.id.removeprefix("client."),
      arguments.conf)
