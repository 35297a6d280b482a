"""Several hosts on this machine, as network namespaces. They share its files, and no network."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from typing import NamedTuple


class Host(NamedTuple):
    name: str
    address: str
    cores: int = 4

    @property
    def namespace(self):
        return f"clustersel-{os.getpid()}-{self.name}"

    @property
    def prefix(self):
        """Put before a command, it runs that on this host."""
        named = f'hostname {self.name} && exec "$@"'
        return "ip", "netns", "exec", self.namespace, "unshare", "--uts", "sh", "-c", named, "sh"

    def ip(self, words):
        subprocess.run(["ip", "-n", self.namespace, *words.split()], check=True)

    @contextmanager
    def cut_off(self):
        self.ip("link set inside down")
        try:
            yield
        finally:
            self.ip("link set inside up")


@contextmanager
def joined_hosts(n_nodes):
    """A login node and its compute nodes. As on many clusters, the login node's default route is
    on another network, which the compute nodes cannot reach. Here that leads nowhere."""
    login = Host("login", "10.77.0.1")
    nodes = [Host(f"node{n}", f"10.77.0.{n + 1}") for n in range(1, n_nodes + 1)]
    with ExitStack() as stack:
        for host in (login, *nodes):
            subprocess.run(["ip", "netns", "add", host.namespace], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", host.namespace])
            host.ip("link set lo up")
        login.ip("link add inside type bridge")
        for node in nodes:
            login.ip(f"link add {node.name} type veth peer name inside netns {node.namespace}")
            login.ip(f"link set {node.name} master inside up")
        for host in (login, *nodes):
            host.ip(f"address add {host.address}/24 dev inside")
            host.ip("link set inside up")
        login.ip("link add outside type veth peer name nowhere")
        login.ip("address add 192.0.2.1/24 dev outside")
        for link in ("outside", "nowhere"):
            login.ip(f"link set {link} up")
        login.ip("route add default dev outside")
        yield [login, *nodes]
