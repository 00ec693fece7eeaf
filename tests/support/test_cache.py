"""What is kept between commands spares work, and changes no result."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from harness.archive import store
from harness.archive.store import Archive
from harness.support import cache
from harness.support.cache import CacheEntry, cache_folder
from harness.support.workers import Workers

from grading_support import DOUBLE, results, write_samples
from support import harness, write, write_case


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def entries():
    return [path for path in cache_folder().iterdir() if len(path.name) == 64]


def write_large_case(root, factor=2, more=""):
    checks = [{"name": f"{n:0200}", "args": [n], "expected": factor * n} for n in range(100)]
    write(root / "fixtures/double/case.yaml", "title: Double\n")
    rows = "".join(f"- {json.dumps(check)}\n" for check in checks)
    write(root / "fixtures/double/variant-1.yaml", f"checks:\n{rows}{more}")


def test_a_value_is_found_by_its_whole_key():
    CacheEntry("a", b"bc").store({"value": 1})
    assert CacheEntry("a", b"bc").load() == {"value": 1}
    assert CacheEntry("ab", b"c").load() is None


def test_a_damaged_entry_is_not_used():
    CacheEntry("a").store("value")
    [path] = entries()
    path.write_bytes(path.read_bytes().replace(b"value", b"wrong"))
    assert CacheEntry("a").load() is None


def test_a_cache_that_was_brought_along_is_not_used(tmp_path, monkeypatch):
    CacheEntry("a").store("forged")
    shutil.copytree(tmp_path / "cache", tmp_path / "unpacked")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "unpacked"))
    assert CacheEntry("a").load() is None


@pytest.mark.parametrize("obstacle", ["others may read it", "it is off", "it is a file"])
def test_nothing_is_kept_where_it_must_not_or_cannot_be(tmp_path, monkeypatch, obstacle):
    if obstacle == "others may read it":
        cache_folder().mkdir(parents=True)
        cache_folder().chmod(0o755)
    elif obstacle == "it is off":
        monkeypatch.setenv("HARNESS_NO_CACHE", "1")
    else:
        write(tmp_path / "cache", "")
    CacheEntry("a").store("secret")
    assert CacheEntry("a").load() is None
    assert not [path for path in tmp_path.rglob("*") if len(path.name) == 64]


def test_old_entries_go_and_then_the_oldest_until_the_rest_fits(monkeypatch):
    for name, days in (("old", 40), ("older of two", 2), ("newer of two", 1)):
        known = set(entries()) if cache_folder().exists() else set()
        CacheEntry(name).store(bytes(1000))
        [path] = set(entries()) - known
        os.utime(path, (0, time.time() - days * 86_400))
    for most_bytes, left in ((10_000, 3), (1_500, 2)):
        monkeypatch.setattr(cache, "MAX_BYTES", most_bytes)
        (cache_folder() / "trimmed").unlink()
        CacheEntry("new").store("")
        assert len(entries()) == left
    assert CacheEntry("newer of two").load()


def test_a_shape_is_validated_once_and_a_wrong_one_every_time(tmp_path):
    def validate():
        command = [sys.executable, "-X", "importtime", "-m", "harness", "validate"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, "jsonschema" in done.stderr

    write_case(tmp_path, "c", ["args: [1], expected: 2, points: 2"])
    assert [validate(), validate()] == [(0, True), (0, False)]
    write_case(tmp_path, "c", ["args: [1], expected: 2, points: -2"])
    assert [validate(), validate()] == [(2, True), (2, True)]


def test_a_large_variant_is_parsed_once_until_it_or_its_rules_change(tmp_path, monkeypatch):
    write_large_case(tmp_path)
    first = Archive(tmp_path).load("double")
    with monkeypatch.context() as patch:
        patch.setattr(store, "read_variant", None)
        again = Archive(tmp_path).load("double")
    assert (again, again.digest, again.checks[5].place) == (
        first,
        first.digest,
        first.checks[5].place,
    )
    write_large_case(tmp_path, factor=3)
    assert Archive(tmp_path).load("double").checks[1].expected == 3
    write(tmp_path / "fixtures/double/case.yaml", "title: Double\nfunction: other\n")
    assert Archive(tmp_path).load("double").checks[1].call.function == "other"


def test_a_variant_that_names_a_file_is_always_read(tmp_path):
    write_large_case(
        tmp_path, more="- {name: f, args: [1], expected: 2, files: {a: !file a.txt}}\n"
    )
    for text in ("one", "other"):
        write(tmp_path / "fixtures/double/a.txt", text)
        assert Archive(tmp_path).load("double").checks[-1].files["a"].size == len(text)


def test_grading_samples_verifies_a_case_once_but_run_always_runs(tmp_path):
    write_large_case(tmp_path)
    loads = tmp_path / "loads"
    counting = f"open({str(loads)!r}, 'a').write('x')\n"
    write(tmp_path / "implementations/double/repaired.py", counting + DOUBLE)
    samples = [{"task_id": "double", "solution": code} for code in (DOUBLE, "solve = abs")]
    write_samples(tmp_path / "samples.jsonl", samples)

    def grade(out, status=0):
        arguments = ["grade", "samples.jsonl", "--out", out, "--unconfined"]
        return harness(*arguments, cwd=tmp_path, status=status)

    grade("cold")
    grade("warm")
    assert loads.read_text() == "x"
    assert results(tmp_path / "warm") == results(tmp_path / "cold")
    harness("run", "--unconfined", cwd=tmp_path, status=0)
    assert loads.read_text() == "xx"
    write(tmp_path / "implementations/double/repaired.py", "solve = abs")
    for out in ("broken", "still-broken"):
        assert "the case is broken" in grade(out, status=2).stderr


def test_cases_come_in_order_and_alike_however_many_are_cached(tmp_path):
    def load_all():
        archive = Archive(tmp_path)
        with Workers(2, len(archive.ids)) as workers:
            return [(case.id, case.digest) for case in archive.cases(archive.ids, workers)]

    write_large_case(tmp_path)
    for number in range(20):
        shutil.copytree(tmp_path / "fixtures/double", tmp_path / f"fixtures/copy-{number}")
    cold = load_all()
    assert load_all() == cold
    for path in entries()[::3]:
        path.unlink()
    assert load_all() == cold
    assert [case_id for case_id, _ in cold] == Archive(tmp_path).ids


def test_a_verified_contract_judges_alike_and_is_loaded_only_to_be_asked(tmp_path):
    write_large_case(tmp_path)
    write(tmp_path / "implementations/double/repaired.py", DOUBLE)
    loads = tmp_path / "loads"
    write(
        tmp_path / "fixtures/double/contract.py",
        f"open({str(loads)!r}, 'a').write('x')\n"
        "def accepts(call, actual, expected): return abs(actual) == abs(expected)\n",
    )

    def grade(out, *solutions):
        samples = [{"task_id": "double", "solution": code} for code in solutions]
        write_samples(tmp_path / "samples.jsonl", samples)
        loads.write_text("")
        harness("grade", "samples.jsonl", "--out", out, "--unconfined", cwd=tmp_path, status=0)
        return [each["passed"] for each in results(tmp_path / out)]

    solutions = DOUBLE, "solve = lambda n: -2 * n", "solve = abs"
    assert grade("cold", *solutions) == grade("warm", *solutions) == [True, True, False]
    assert grade("right", DOUBLE) == [True]
    assert loads.read_text() == ""
