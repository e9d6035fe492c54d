"""Where each PostgreSQL version's programs are."""

import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PG_VERSION = int(os.environ.get("PLACER_PG", "15"))


@functools.cache
def bin_folder(version: int = PG_VERSION) -> Path:
    """Installs that version first, if it is missing."""
    found = subprocess.run([ROOT / "tools/postgres-bin", str(version)], stdout=subprocess.PIPE, text=True, check=True)
    return Path(found.stdout.strip())
