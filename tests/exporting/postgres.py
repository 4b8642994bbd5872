"""A PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg


def programs():
    """Return the folder of the server's programs, which Debian keeps off the PATH; or None."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return found[0] and Path(found[0]).parent


@contextmanager
def connection():
    """Start a server in a new folder, and yield a connection to it."""
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses root
    password = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs() / program, "--pgdata", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        access = ["--username=covey", "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", *access, "--encoding=UTF8", "--no-locale", "--no-sync")
        with Path(folder, "data/postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {port}\nfsync = off\n")
            settings.write("unix_socket_directories = ''\ntimezone = 'Asia/Tokyo'\n")
        run("pg_ctl", "--log=log", "start")
        try:
            address = f"postgresql://covey:{password}@127.0.0.1:{port}/postgres"
            with psycopg.connect(address, autocommit=True) as opened:
                yield opened
        finally:
            run("pg_ctl", "--mode=immediate", "stop")
