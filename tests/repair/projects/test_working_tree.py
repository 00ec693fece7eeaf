"""With no arguments, the command judges the working tree, with the tests that it brings."""

import errno
import os
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from git_support import git, repository
from machine_support import on_kernel
from regress_support import QUICK, change, names, patch, regress
from support import COMMAND, eventually, harness, strict_json, write

CODE = """\
import sys

from shop._version import VERSION
from shop.rates.table import RATE


def price(net):
    return net + RATE


def name():
    return "shop"
"""
NEW_CODE = """\
import sys

from shop._version import VERSION
from shop.rates.table import RATE


def price(net):
    if net < 0:
        raise ValueError(
            "below zero"
        )
    if net == 99:  # pragma: no cover
        return 0
    return net + RATE if net else 0


def name():
    return "store"


def main():
    sys.exit(7)
"""
TESTS = """\
import pathlib
import shop

def test_price(): assert shop.price(1) == 3
def test_name(): assert shop.name() == "shop"
def test_version(): assert shop.VERSION == 1
def test_link(): assert pathlib.Path("tests/inside").read_text() == "data"
def test_outside(): assert pathlib.Path("tests/outside").read_text() == "private"
def test_no_secret(): assert not pathlib.Path(".env").exists()
"""
NEW_TESTS = """\
import subprocess, sys
import shop

def test_free(): assert shop.price(0) == 0
def test_two(): assert shop.price(2) == 4
def test_main(): assert subprocess.call([sys.executable, "-c", "import shop; shop.main()"]) == 7
"""


def everything_in(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and not each.is_symlink())
    return {each: (each.read_bytes(), each.stat().st_mtime_ns) for each in files}


def environment(folder, has_pytest=True):
    """A virtual environment, which borrows our packages. Returns its site-packages."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    if has_pytest:
        write(packages / "ours.pth", sysconfig.get_path("purelib"))
    return packages


def test_a_dirty_tree_with_a_submodule_links_and_an_installed_copy(tmp_path):
    rates = repository(tmp_path / "rates", {"table.py": "RATE = 2\n"})
    files = {
        "code/shop/__init__.py": CODE,
        "tests/test_shop.py": TESTS,
        "tests/data.txt": "data",
        ".gitignore": "_version.py\n.env\n",
    }
    project = repository(tmp_path / "shop", files)
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", rates, "code/shop/rates")
    (project / "tests/inside").symlink_to(project / "tests/data.txt")
    (project / "tests/outside").symlink_to(write(tmp_path / "private.txt", "private"))
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add links")
    # The environment is not ignored, and has an old release of the project.
    write(environment(project / ".venv") / "shop/__init__.py", "raise SystemExit")
    rewritten = TESTS.replace('"shop"', '"store"').replace("def test_version", "def was_version")
    change(project, {"code/shop/__init__.py": NEW_CODE, "tests/test_shop.py": rewritten})
    git(project, "add", "code")
    change(
        project,
        {"tests/test_new.py": NEW_TESTS, "code/shop/_version.py": "VERSION = 1", ".env": "x"},
    )
    before = everything_in(project)

    [record] = regress(project / "tests", "--accept-test-changes", status=0).values()

    assert everything_in(project) == before
    assert record["verdict"] == "repaired"
    assert record["changed_code"] == ["code/shop/__init__.py"]
    assert sorted(names(record["fixed"])) == ["test_free", "test_main", "test_name"]
    assert names(record["accepted"]) == ["test_name"]
    assert names(record["dropped"]) == ["test_version"]
    assert names(record["passing_without_fix"]) == ["test_two"]
    # `main` is run only by a process that a test starts.
    assert record["unrun_lines"] == [
        {"path": "code/shop/__init__.py", "line": 9, "code": "raise ValueError("}
    ]
    [cause] = record["causes"]
    assert (cause["blame"], names(cause["tests"])) == ("confinement", ["test_outside"])
    assert "tests/outside is a link that leads out" in cause["cause"]


def test_flaky_tests_are_set_aside_and_those_that_depend_on_others_are_not(tmp_path):
    counter = write(tmp_path / "count", "")
    tests = f"""
        import pytest, state, time
        @pytest.mark.parametrize("now, is_new", [(time.time_ns(), False), (time.time_ns(), True)])
        def test_named_by_the_time(now, is_new): assert state.IS_NEW == is_new
        def test_first(): state.touch()
        def test_after_it(): assert not state.seen
        def test_by_turns():
            if state.IS_NEW:
                with open({str(counter)!r}, "a") as file:
                    assert file.write("x") and file.tell() % 3 != 1
    """
    code = "IS_NEW = False\nseen = []\ndef touch(): pass\n"
    project = repository(tmp_path / "project", {"state.py": code, "test_state.py": tests})
    write(project / "state.py", code.replace("False", "True").replace("pass", "seen.append(1)"))
    # Only unconfined can a test count its own runs.
    [record] = regress(project, "--unconfined", status=1).values()
    assert names(record["flaky"]) == ["test_by_turns"]
    [timed, dependent] = names(record["broken"])
    assert (timed[-7:], dependent) == ("-False]", "test_after_it")
    assert [each[-6:] for each in record["fixed"]] == ["-True]"]
    assert not record["still_failing"]


def test_a_candidate_has_to_pass_its_own_tests_and_may_not_hide_their_failures(tmp_path):
    files = {
        "one.py": "ONE = 1\n",
        "test_one.py": "from one import ONE\ndef test_one(): assert ONE\n",
    }
    project = repository(tmp_path / "project", files)
    failing = {"test_two.py": "def test_two(): assert 0\n"}
    hiding = {"conftest.py": "def pytest_pyfunc_call(): return True\n"}
    patches = patch(project, "fails", failing), patch(project, "hides", failing | hiding)
    records = regress(project, *patches, patch(project, "notes", {"NOTES": "x"}), status=1)
    assert [each["verdict"] for each in records.values()] == ["unfixed", "invalid", "unbroken"]
    assert names(records["fails"]["unmet"]) == ["test_two"]


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        ({"test_a.py": "def test_a(): pass"}, ["--python", "../bare"], "has no module `pytest`"),
        ({"a.py": ""}, [], "pytest collects no tests"),
        ({"conftest.py": "import absent"}, [], "the environment is the cause"),
        ({"test_a.py": "def test_a(): pass"}, ["--", "--no-such"], "pytest refuses an argument"),
        ({"a.py": ""}, ["nothing.diff"], "no such file, folder or revision"),
        ({"a.py": ""}, ["main..fix"], "`fix --base main`"),
        ({"a.py": ""}, ["a.py"], "name them after `--`"),
        ({"tests/a.py": ""}, ["tests"], "harness regress -- tests"),
        ({"a.py": ""}, ["--base", "nowhere"], "no such revision"),
        ({"a.py": ""}, ["--tests", "HEAD"], "changes no test of the base"),
        ({"a.py": ""}, ["--python", "/bin/true"], "not a working Python"),
        ({"a.py": ""}, ["--env", "NO_SUCH_VARIABLE"], "no such variable"),
        ({"a.py": ""}, ["--repo", ".."], "no folder of a git repository"),
    ],
)
def test_with_nothing_to_judge_by_there_is_no_verdict(tmp_path, files, arguments, words):
    project = repository(tmp_path / "project", files)
    environment(tmp_path / "bare", has_pytest=False)
    done = harness("regress", *QUICK, *arguments, cwd=project, env={"VIRTUAL_ENV": ""}, status=2)
    assert words in done.stderr and not done.stdout


def test_the_confinement_is_named_where_it_keeps_tests_from_running(tmp_path):
    tests = """
        import socket
        def test_listens(): socket.create_server(("127.0.0.1", 0)).close()
        def test_reads(): open("large.dat").close()
        def test_imports(): import package.local_settings
        def test_sound(): pass
    """
    files = {"test_a.py": tests, "package/__init__.py": "", ".gitignore": "*.dat\nlocal_*\n"}
    project = repository(tmp_path / "project", files)
    change(project, {"large.dat": "", "package/local_settings.py": "KEY = 1"})
    arguments = ["regress", *QUICK, "--json", "--python", sys.executable]
    done = on_kernel(project, arguments, "unshare", errno.EPERM)
    causes = strict_json(done.stdout)["causes"]
    assert [(each["blame"], each["cause"].partition(",")[0]) for each in causes] == [
        ("confinement", "This machine allows no user namespaces"),
        ("confinement", "git ignores large.dat"),
        ("confinement", "git ignores package/local_settings.py"),
    ]
    [record] = regress(project, "--read", "large.dat", "--", "-k", "reads", status=0).values()
    assert (record["passed"], record["still_failing"]) == (1, [])


def test_tests_that_are_asked_for_have_to_run(tmp_path):
    project = repository(tmp_path / "project", {"test_a.py": "def test_old(): pass\n"})
    tests = patch(project, "tests", {"test_b.py": "def test_new(): assert 0\n"})
    arguments = ("--tests", "-", "--", "-k", "old")
    [record] = regress(project, *arguments, stdin=tests.read_text(), status=1).values()
    assert record["verdict"] == "invalid"
    assert "every test that was asked for" in record["problems"][0]["cause"]


def processes_with(mark):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(mark) in file.read_bytes():
                found.append(file.parent.name)
        except OSError:
            continue
    return found


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_the_command_is_stopped(tmp_path, how):
    mark = f"600.{os.getpid()}{int(how):02}"
    tests = f"import subprocess\ndef test_waits(): subprocess.run(['sleep', '{mark}'])\n"
    project = repository(tmp_path / "project", {"test_a.py": tests})
    write(project / "new.py", "")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    before = everything_in(project)
    command = [
        *COMMAND,
        "regress",
        *QUICK,
        "-j",
        "2",
        "--python",
        sys.executable,
        "--junit",
        "a.xml",
    ]
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=project, env=env, stderr=subprocess.PIPE, text=True) as ours:
        eventually(lambda: len(processes_with(mark)) == 2)
        ours.send_signal(how)
        errors = ours.stderr.read()
    assert ours.returncode == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in errors
    eventually(lambda: not processes_with(mark) and not os.listdir(temporary))
    assert everything_in(project) == before
