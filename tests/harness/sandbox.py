"""One temporary folder, and every process that was started in it."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Callable

from .servers import PG_VERSION, ROOT, bin_folder
from .waiting import wait_for

AS_ROOT = os.geteuid() == 0
# PostgreSQL will not run as root.
USER = pwd.getpwnam("postgres") if AS_ROOT else pwd.getpwuid(os.geteuid())
BUILD = ROOT / os.environ.get("PLACER_BUILD", "build")
SANITIZER_EXIT = 99


class Process(subprocess.Popen):
    """A program in the background, with its stdout and stderr in a file."""

    log_path: Path

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, text: str) -> None:
        wait_for(lambda: text in self.log(), f'"{text}" in {self.log_path.name}')

    def stop(self) -> int:
        """SIGTERM. Returns the exit code."""
        self.terminate()
        return self.wait(60)

    def kill_group(self) -> None:
        """kill -9, with its children."""
        if self.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()


class Sandbox:
    def __init__(self) -> None:
        self.root = self.own(Path(tempfile.mkdtemp(prefix="placer-")))
        self.processes: list[Process] = []
        self._cleanups = contextlib.ExitStack()
        self.folder("bin")
        self.folder("sanitizer")

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill_group()
        self._cleanups.close()
        # Workers and receivers report to files, since nobody reads their exit codes.
        reports = [path.read_text(errors="replace") for path in (self.root / "sanitizer").iterdir()]
        if os.environ.get("PLACER_KEEP"):
            print(f"kept {self.root}")
        else:
            shutil.rmtree(self.root, ignore_errors=True)
        assert not any("SUMMARY" in report or "runtime error" in report for report in reports), "\n".join(reports)

    def on_exit(self, cleanup: Callable[[], object]) -> None:
        self._cleanups.callback(cleanup)

    @staticmethod
    def own(path: Path) -> Path:
        if AS_ROOT:
            os.chown(path, USER.pw_uid, USER.pw_gid)
        return path

    def folder(self, name: str | Path) -> Path:
        path = self.root / name
        path.mkdir(mode=0o700, exist_ok=True)
        return self.own(path)

    def write(self, name: str | Path, contents: str | bytes) -> Path:
        path = self.root / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return self.own(path)

    def program(self, name: str) -> Path:
        """A copy of a built file, since USER may have no way into the checkout."""
        copy = self.root / "bin" / Path(name).name
        if not copy.exists():
            shutil.copy(BUILD / name, copy)
        return copy

    def sanitizer_environment(self) -> dict[str, str]:
        options = f"log_path={self.root}/sanitizer/report:exitcode={SANITIZER_EXIT}"
        return {"ASAN_OPTIONS": f"{options}:verify_asan_link_order=0", "UBSAN_OPTIONS": f"{options}:print_stacktrace=1"}

    def launch_options(self, env: dict[str, str] | None = None, version: int = PG_VERSION,
                       as_root: bool = False) -> dict[str, Any]:
        """What subprocess needs to start a program as USER, unless it has to stay root."""
        environment = {"PATH": f"{bin_folder(version)}:{self.root}/bin:/usr/bin:/bin", "HOME": str(self.root),
                       "LANG": "C.UTF-8", "TZ": "UTC", "USER": USER.pw_name, **self.sanitizer_environment(),
                       **(env or {})}
        identity = {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": []} if AS_ROOT and not as_root else {}
        return {"cwd": self.root, "env": environment, **identity}

    def run(self, *command: object, expect: int | None = 0, input: str | bytes = "", env: dict[str, str] | None = None,
            stdout: Any = subprocess.PIPE, as_root: bool = False) -> subprocess.CompletedProcess:
        """Asserts the exit code, unless expect is None. With bytes as input, the output is bytes too."""
        words = [str(word) for word in command]
        text = {} if isinstance(input, bytes) else {"encoding": "utf-8", "errors": "surrogateescape"}
        done = subprocess.run(words, input=input, stdout=stdout, stderr=subprocess.PIPE, **text,
                              **self.launch_options(env, as_root=as_root))
        assert expect in (None, done.returncode), \
            f"{' '.join(words)} exited {done.returncode}, not {expect}:\n{done.stderr}\n{(done.stdout or '')[-2000:]}"
        return done

    def start(self, *command: object, env: dict[str, str] | None = None, as_root: bool = False) -> Process:
        words = [str(word) for word in command]
        log_path = self.root / f"{Path(words[0]).name}.{len(self.processes)}.log"
        with open(log_path, "ab") as log:
            process = Process(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
                              **self.launch_options(env, as_root=as_root))
        process.log_path = log_path
        self.processes.append(process)
        return process

    def log_tails(self) -> str:
        return "\n".join(f"== {path.name}\n{path.read_text(errors='replace')[-2500:]}"
                         for path in sorted(self.root.glob("*.log")))
