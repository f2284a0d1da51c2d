"""Removes the hosts of the user's inventory that the lab has no node for."""

from ansible.inventory.data import InventoryData
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.inventory import BaseInventoryPlugin

DOCUMENTATION = """
name: proxygate_nodes
short_description: keeps only the lab's nodes
description: Removes every host that the earlier inventory sources added, except those listed under keep.
"""


class InventoryModule(BaseInventoryPlugin):
    NAME = "proxygate_nodes"

    def parse(self, inventory: InventoryData, loader: DataLoader, path: str, cache: bool = True) -> None:
        keep = loader.load_from_file(path)["keep"]
        for name, host in list(inventory.hosts.items()):
            if name not in keep:
                inventory.remove_host(host)
