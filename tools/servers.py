"""Real remote stores on loopback, for the tests and the benchmark."""
import base64
import hashlib
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Callable, Dict, List, Optional, Type

from drivers import DEPS

SECRET = "0f5c1d7e-the-signing-secret"
PASSWORD = "p@ss/w0rd:of+writer"
ENCODED_PASSWORD = "p%40ss%2Fw0rd%3Aof+writer"
TOKEN = "the-bearer-token"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    """Each has a user who may write, whose credentials are in `variables`."""

    program: Optional[str] = None

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.process: Optional["subprocess.Popen[bytes]"] = None
        folder.mkdir()

    def variables(self, place: str, port: int = 0) -> Dict[str, str]:
        """`place` keeps one user's entries from another's; `port` is a proxy's."""
        return {"CLCACHE_REMOTE_SECRET": SECRET, **self.address(place, port or self.port)}

    def address(self, place: str, port: int) -> Dict[str, str]:
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def launch(self, words: List[str], ready: Callable[[], object], **env: str) -> None:
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [str(self.program), *words], env=env, cwd=self.folder, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                ready()
                return
            except OSError:
                time.sleep(0.01)
        self.stop()
        raise RuntimeError((self.folder / "log").read_text())

    def connect(self) -> None:
        socket.create_connection(("127.0.0.1", self.port)).close()

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class Folder(Server):
    program = "none"

    def address(self, place: str, port: int) -> Dict[str, str]:
        return {"CLCACHE_REMOTE": f"file://{self.folder}/{place}"}

    def start(self) -> None:
        pass


class TlsServer(Server):
    """It also listens with TLS on `tls_port`, and is its own certificate authority."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.tls_port, self.certificate = free_port(), folder / "certificate.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        subprocess.run(
            ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
            + ["-keyout", str(folder / "key.pem"), "-out", str(self.certificate)],
            check=True,
            capture_output=True,
        )


class Redis(TlsServer):
    """It also has the user `reader`. It serves one place only."""

    program = os.environ.get("CLCACHE_REDIS_SERVER") or shutil.which("redis-server")

    def address(self, place: str, port: int) -> Dict[str, str]:
        return {"CLCACHE_REMOTE": f"redis://writer:{ENCODED_PASSWORD}@127.0.0.1:{port}/3"}

    def start(self) -> None:
        (self.folder / "redis.conf").write_text(
            f'bind 127.0.0.1\nport {self.port}\nsave ""\nrequirepass admin\n'
            f"tls-port {self.tls_port}\ntls-auth-clients no\n"
            "tls-cert-file certificate.pem\ntls-key-file key.pem\n"
            f"user writer on >{PASSWORD} ~clcache:* +get +set +del +scan +select\n"
            "user reader on >look ~clcache:* +get +scan +select\n"
        )
        self.launch(["redis.conf"], self.connect)

    def command(self, *words: str, last: Optional[bytes] = None) -> bytes:
        client = ["redis-cli", "-p", str(self.port), "-n", "3", "--raw"]
        client += [] if last is None else ["-x"]
        env = {**os.environ, "REDISCLI_AUTH": "admin"}
        return subprocess.check_output([*client, *words], input=last, env=env)[:-1]


class Nginx(TlsServer):
    """It takes basic credentials or the token. The user `reader` may not write.

    Under /small/ the limit is 1 kB. Only under /leases/ does it delete, and heed If-None-Match.
    """

    program = shutil.which("nginx", path="/usr/sbin:/usr/bin")

    def address(self, place: str, port: int) -> Dict[str, str]:
        return {"CLCACHE_REMOTE": f"http://writer:{ENCODED_PASSWORD}@127.0.0.1:{port}/{place}"}

    def start(self) -> None:
        def line(user: str, password: str) -> str:
            digest = base64.b64encode(hashlib.sha1(password.encode()).digest()).decode()
            return f"{user}:{{SHA}}{digest}\n"

        (self.folder / "writers").write_text(line("writer", PASSWORD))
        (self.folder / "readers").write_text(line("writer", PASSWORD) + line("reader", "look"))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; events {{ worker_connections 2048; }}
            http {{
                {" ".join(f"{kind}_temp_path temporary;" for kind in kinds)}
                access_log access.log;
                map $http_authorization $realm {{ "Bearer {TOKEN}" off; default clcache; }}
                server {{
                    listen 127.0.0.1:{self.port};
                    listen 127.0.0.1:{self.tls_port} ssl;
                    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                    root data; dav_methods PUT; create_full_put_path on; client_max_body_size 0;
                    auth_basic $realm; auth_basic_user_file readers;
                    location / {{ limit_except GET {{ auth_basic_user_file writers; }} }}
                    location /small/ {{ client_max_body_size 1k; }}
                    location /leases/ {{
                        dav_methods PUT DELETE;
                        if (-e $request_filename) {{ set $write "$request_method $http_if_none_match"; }}
                        uninitialized_variable_warn off;
                        if ($write = "PUT *") {{ return 412; }}
                    }}
                }}
            }}"""
        )
        self.launch(["-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr"], self.connect)


class Minio(Server):
    """An S3 server with one bucket."""

    program = str(DEPS / "minio/bin/minio") if (DEPS / "minio/complete").exists() else None

    def address(self, place: str, port: int) -> Dict[str, str]:
        return {
            "CLCACHE_REMOTE": f"s3://bucket/{place}",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "writer",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
        }

    def start(self) -> None:
        (self.folder / "data/bucket").mkdir(parents=True, exist_ok=True)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.launch(
            ["server", "--quiet", "--address", f"127.0.0.1:{self.port}", "data"],
            lambda: direct.open(f"http://127.0.0.1:{self.port}/minio/health/cluster").close(),
            HOME=str(self.folder),
            MINIO_ROOT_USER="writer",
            MINIO_ROOT_PASSWORD=PASSWORD,
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",
            MINIO_CI_CD="on",  # or it sets aside gigabytes of memory
        )


SERVERS: Dict[str, Type[Server]] = {"file": Folder, "redis": Redis, "http": Nginx, "s3": Minio}
