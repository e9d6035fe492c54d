"""A stock sshd on loopback."""

from pathlib import Path
from typing import Iterable

from .sandbox import USER, Sandbox
from .waiting import free_port


class Sshd:
    def __init__(self, sandbox: Sandbox, name: str = "sshd", settings: Iterable[str] = (),
                 host_key_types: Iterable[str] = ("ed25519",)) -> None:
        self.sandbox, self.folder, self.port = sandbox, sandbox.folder(name), free_port()
        self.authorized_keys = sandbox.write(self.folder / "authorized_keys", "")
        self.host_keys = [self.make_key(f"host_{kind}", kind) for kind in host_key_types]
        self.known_hosts = sandbox.write(self.folder / "known_hosts", "".join(
            f"[127.0.0.1]:{self.port} {self.public_key(key)}" for key in self.host_keys))
        environment = " ".join(f"{name}={value}" for name, value in sandbox.sanitizer_environment().items())
        self.config = sandbox.write(self.folder / "sshd_config", "\n".join([
            *settings, f"ListenAddress 127.0.0.1:{self.port}", *(f"HostKey {key}" for key in self.host_keys),
            f"AuthorizedKeysFile {self.authorized_keys}", "PidFile none", "StrictModes no", "UsePAM no",
            "PasswordAuthentication no", "KbdInteractiveAuthentication no", f"SetEnv {environment}", ""]))
        self.start()

    def start(self) -> None:
        self.process = self.sandbox.start("/usr/sbin/sshd", "-D", "-e", "-f", self.config)
        self.process.wait_for_log(f"port {self.port}.")

    def stop(self) -> None:
        """Refuses new connections. Open ones go on."""
        self.process.stop()

    def make_key(self, name: str, kind: str = "ed25519") -> Path:
        self.sandbox.run("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", self.folder / name)
        return self.folder / name

    @staticmethod
    def public_key(key: Path) -> str:
        return Path(f"{key}.pub").read_text()

    def authorize(self, name: str, command: str, kind: str = "ed25519") -> dict[str, object]:
        """Makes a key that may only run that command, and returns the settings that reach it."""
        key = self.make_key(name, kind)
        with open(self.authorized_keys, "a") as keys:
            keys.write(f'restrict,command="{command}" {self.public_key(key)}')
        return {"host": "127.0.0.1", "port": self.port, "user": USER.pw_name, "identity_file": key,
                "known_hosts": self.known_hosts}
