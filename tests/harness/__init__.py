"""Throw-away PostgreSQL servers, sshds and placer installations. See README.md."""

from .cluster import Cluster
from .pipeline import Pipeline
from .programs import Home, Shipper
from .sandbox import Sandbox
from .servers import PG_VERSION, bin_folder
from .sshd import Sshd
from .waiting import free_port, scn, wait_for

__all__ = ["Cluster", "Home", "PG_VERSION", "Pipeline", "Sandbox", "Shipper", "Sshd", "bin_folder", "free_port", "scn",
           "wait_for"]
