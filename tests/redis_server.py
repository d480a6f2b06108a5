"""A real redis-server on loopback, and workers on it."""

import contextlib
import socket
import subprocess
import time

import redis

from tests.harness import COMMAND, PROGRAMS

PASSWORD = "hidden-word"


class RedisServer:
    def __init__(self, folder, *, tls=False):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._folder = folder
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self._port}/0"
        self._listening = {"port": self._port}
        if tls:
            certificate, key = folder / "certificate", folder / "key"
            request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -addext subjectAltName=IP:127.0.0.1"
            subprocess.run(
                [PROGRAMS["openssl"], *request.split(), "-out", certificate, "-keyout", key],
                check=True,
                capture_output=True,
            )
            self._listening = {
                "port": 0,
                "tls-port": self._port,
                "tls-cert-file": certificate,
                "tls-key-file": key,
                "tls-auth-clients": "no",
            }
            self.url = f"{self.url.replace('redis:', 'rediss:')}?ssl_ca_certs={certificate}"
        self.client = redis.Redis.from_url(self.url, retry=None)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.stop()

    def start(self):
        options = {
            **self._listening,
            "bind": "127.0.0.1",
            "dir": self._folder,
            "requirepass": PASSWORD,
            "appendonly": "yes",
        }
        words = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
        self._process = subprocess.Popen([PROGRAMS["redis-server"], *words], stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with contextlib.suppress(redis.ConnectionError):
                return self.client.ping()
            time.sleep(0.01)
        raise RuntimeError("redis-server did not start.")

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def live_workers(self):
        return set(self.client.keys("*:workers:*"))

    def working(self):
        """Two keys for each worker: ours that counts it, and streaq's once it takes calls."""
        return self.live_workers() | set(self.client.keys("streaq:*:health:*"))

    def everything(self):
        readers = {b"hash": self.client.hgetall, b"string": self.client.get}
        return str([readers.get(self.client.type(key), str)(key) for key in self.client.keys()])


@contextlib.contextmanager
def workers(server, environments):
    """Each has an empty folder and no checkout."""
    with contextlib.ExitStack() as stack:
        processes, before, deadline = [], server.working(), time.monotonic() + 60
        for env in environments:
            processes.append(
                stack.enter_context(
                    subprocess.Popen([*COMMAND, "worker"], env=env, cwd=env["HOME"], stderr=subprocess.DEVNULL)
                )
            )
            stack.callback(processes[-1].terminate)
        while len(server.working() - before) < 2 * len(processes):
            assert all(process.poll() is None for process in processes) and time.monotonic() < deadline
            time.sleep(0.05)
        yield processes
