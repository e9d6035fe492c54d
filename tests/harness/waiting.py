import socket
import time
from typing import Callable, TypeVar

Result = TypeVar("Result")


def wait_for(condition: Callable[[], Result], what: str, seconds: float = 90) -> Result:
    """Returns the condition's first true value. The limit only ends a test that has already failed."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def scn(text: str) -> int:
    """An SCN as a number, for comparing."""
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)
