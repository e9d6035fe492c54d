"""Headless Chromium."""

import subprocess
import tempfile

from .sandbox import AS_ROOT

QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def chromium(*words: str) -> str:
    with tempfile.TemporaryDirectory() as profile:
        # Chromium's sandbox does not start under root.
        command = ["chromium", *QUIET, *(["--no-sandbox"] if AS_ROOT else []), f"--user-data-dir={profile}",
                   "--virtual-time-budget=2000", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def page_dom(url: str) -> str:
    """The page after its scripts have run."""
    return chromium("--dump-dom", url)
