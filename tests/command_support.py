"""Runs real commands in forks of a Python that has already done their imports."""

import atexit
import importlib
import os
import pkgutil
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import warm_client

# Some tests move the temporary folder, and look at what is left in theirs.
_TEMPORARY_FOLDER = tempfile.gettempdir()


class WarmPython:
    """A `warm_server.py` that has loaded the names. It starts when it is first used."""

    def __init__(self, *names, python=sys.executable):
        self._server = [python, Path(__file__).with_name("warm_server.py")]
        self._names = names
        self._address = None
        self._lock = threading.Lock()

    @property
    def address(self):
        with self._lock:
            if not self._address:
                self._address = self._start()
            return self._address

    def _start(self):
        folder = tempfile.mkdtemp(prefix="warm-", dir=_TEMPORARY_FOLDER)
        atexit.register(shutil.rmtree, folder)
        address = os.path.join(folder, "socket")
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            server = subprocess.Popen(
                [*self._server, str(listener.fileno()), *self._names],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[listener.fileno()],
            )
        atexit.register(server.communicate)
        return address

    @property
    def command(self):
        """Takes the place of `python` in a command line. To send signals, use the real one."""
        return (sys.executable, "-IS", warm_client.__file__, self.address)

    def run(self, arguments, cwd, env, stdin="", prepare=None):
        """Like `subprocess.run`. `prepare`, a (module, function, arguments), is called first."""
        arguments = [str(each) for each in arguments]
        with _text_file() as given, _text_file() as stdout, _text_file() as stderr:
            given.write(stdin)
            given.seek(0)
            streams = [file.fileno() for file in (given, stdout, stderr)]
            folder = os.path.abspath(cwd or ".")
            status = warm_client.ask(self.address, arguments, streams, folder, dict(env), prepare)
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


def _text_file():
    return tempfile.TemporaryFile("a+", encoding="utf-8", dir=_TEMPORARY_FOLDER)


def load_commands():
    from harness import cli, commands
    from harness.archive.store import Archive
    from harness.sandbox.software import harness_digest

    for package in (cli, commands):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    # The schemas and the digest are prepared at their first use.
    Archive(Path(__file__).parents[1]).load("FA-39071")
    harness_digest()


def default_to_one_job():
    """Starting the sandbox is most of a short command's cost, and each job adds as much again.

    A test that is about jobs asks for them with `--jobs`.
    """
    from harness.judging import runner

    runner.available_cores = lambda: 1


def load_pages():
    """Templates and the scripts' modules are prepared at their first use too."""
    from harness.portable.bundle.script import modules_literal
    from harness.reports.html import _JINJA

    for template in _JINJA.list_templates(["html"]):
        _JINJA.get_template(template)
    for kind in ("bundle", "kit"):
        modules_literal(f"harness.portable.{kind}.main")


# Each library makes a fork slower, so the commands that need a large one have their own.
WITH_HARNESS = WarmPython(
    f"{__name__}:load_commands",
    f"{__name__}:load_pages",
    f"{__name__}:default_to_one_job",
    "machine_support",
    "stopping_support",
)
WITH_PYTEST = WarmPython("pytest", "harness.pytest_plugin.claims", "harness.pytest_plugin.repairs")
WITH_DASK = WarmPython(f"{__name__}:load_commands", "dask.cli", "distributed.cli.dask_worker")


def run_forked(arguments, cwd, env, stdin="", prepare=None):
    """Run `harness` with the arguments."""
    python = WITH_DASK if "--scheduler" in arguments else WITH_HARNESS
    return python.run(["-m", "harness", *arguments], cwd, env, stdin, prepare)
