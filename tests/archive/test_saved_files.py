"""Files as people and their tools save them give the same case as the clean file."""

import json
import math
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pytest
import yaml

from harness.archive.store import Archive
from harness.values.compare import Compare, Tolerance

from support import write, write_case
from value_support import exactly

DATA = {
    "checks": [
        {"name": "7", "args": [[1, 2], "é😀"], "expected": {"a": 1.5}, "hidden": True},
        {"name": "two", "args": [[1, 2], "é😀"], "raises": "ValueError", "hidden": True},
    ]
}
CLEAN = """\
checks:
  - name: "7"
    args: [[1, 2], é😀]
    expected: {a: 1.5}
    hidden: true
  - name: two
    args: [[1, 2], é😀]
    raises: ValueError
    hidden: true
"""
MERGED = """\
x-common: &common {args: [[1, 2], é😀], hidden: no}
checks:
  - {<<: *common, name: 7, expected: {a: 1.5}, hidden: yes}
  - {hidden: true, <<: [*common], name: two, raises: ValueError}
"""
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-32 without a mark": CLEAN.encode("utf-32-be"),
    "markers": f"%YAML 1.2\n---\n{CLEAN}...\n".encode(),
    "an empty last document": f"---\n{CLEAN}---\n".encode(),
    "comments": ("# top\n" + CLEAN.replace("\n", "  # why\n\n")).encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "merge keys": MERGED.encode(),
    "json": json.dumps(DATA, ensure_ascii=False).encode(),
    "json with surrogate pairs and tabs": json.dumps(DATA, indent="\t").encode(),
    "compact json": json.dumps(DATA, separators=(",", ":")).encode(),
    "pyyaml": yaml.dump(DATA).encode(),
    "pyyaml canonical": yaml.dump(DATA, canonical=True).encode(),
}


def load(root):
    return Archive(root).case("c")


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_reads_as_the_clean_one(tmp_path, form):
    write_case(tmp_path / "clean", "c", CLEAN)
    write_case(tmp_path / "saved", "c", SAVED[form])
    clean, saved = load(tmp_path / "clean"), load(tmp_path / "saved")
    assert saved == clean
    assert saved.digest == clean.digest


def expected_value(root, text):
    write_case(root, "c", f"checks:\n  - name: a\n    expected: {text}\n".encode())
    return load(root).checks[0].expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[no, on, y, 12:30, 2031-05-06, 1.2.3]",
            ["no", "on", "y", "12:30", "2031-05-06", "1.2.3"],
        ),
        ("[1e3, -.inf, .nan, 0o17, 0x1F, +1, ~]", [1e3, -math.inf, math.nan, 15, 31, 1, None]),
        ("[True, false, 'None', \"040000\", !!str 007]", [True, False, "None", "040000", "007"]),
        ("1" + "0" * 5000, 10**5000),
        ("!tuple [1, !set [2], !frozenset []]", (1, {2}, frozenset())),
        (
            "[!decimal 1.10, !fraction 1/3, !complex 1+2j]",
            [Decimal("1.10"), Fraction(1, 3), 1 + 2j],
        ),
        ("!date 2031-05-06", date(2031, 5, 6)),
        ("!datetime 2031-05-06 10:00:00", datetime(2031, 5, 6, 10)),
        ("!py \"{(1, 2): b'x', 3: set()}\"", {(1, 2): b"x", 3: set()}),
        ("[!!binary eA==, !!set {a, b}, !!python/tuple [1]]", [b"x", {"a", "b"}, (1,)]),
        ("{!tuple [1, 2]: a, 7: b}", {(1, 2): "a", 7: "b"}),
        ("{name: 1, title: 2.0}", {"name": 1, "title": 2.0}),
        ("[(, ), ((), f(x)]", ["(", ")", "(()", "f(x)"]),
        ("(a, b)", "(a, b)"),
        ('"\\ud800"', "\ud800"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and value.isascii() else "",
)
def test_values(tmp_path, text, value):
    assert exactly(expected_value(tmp_path, text)) == exactly(value)


def test_what_pyyaml_dumps_is_read(tmp_path):
    value = [(1, "no"), {1, 2}, b"\xff", 1e16, 1 + 2j, "007", "a\nb", None]
    write_case(tmp_path, "c", yaml.dump({"checks": [{"name": "a", "expected": value}]}).encode())
    assert exactly(load(tmp_path).checks[0].expected) == exactly(value)


def test_a_number_as_a_name_is_kept_as_written(tmp_path):
    write_case(tmp_path, "c", [f"name: {name}, expected: 1" for name in ("0", "1.10", "007")])
    assert [check.name for check in load(tmp_path).checks] == ["0", "1.10", "007"]


def test_a_check_overrides_the_cases_rules_key_by_key(tmp_path):
    settings = "function: f\ncompare: {strict_types: yes, tolerance: {abs: 1e-6}}"
    checks = ["expected: 1", "expected: 1, function: g, compare: {strict_types: no}"]
    write_case(tmp_path, "c", checks, settings=settings)
    assert [(check.call.function, check.compare) for check in load(tmp_path).checks] == [
        ("f", Compare(strict_types=True, tolerance=Tolerance(1e-6))),
        ("g", Compare(tolerance=Tolerance(1e-6))),
    ]


def test_other_endings_and_junk_files_and_order(tmp_path):
    folder = write_case(tmp_path, "c", *[["expected: 1"]] * 10, repaired_fast="", repaired="")
    (folder / "variant-2.yaml").rename(folder / "variant-2.yml")
    (folder / "case.yaml").rename(folder / "case.yml")
    for side in (folder, folder.parent, tmp_path / "implementations" / "c"):
        for name in (
            ".DS_Store",
            "a.yaml~",
            "#b.py#",
            "b.py.bak",
            "__pycache__/x.pyc",
            "README.md",
        ):
            write(side / name, b"\0")
    case = load(tmp_path)
    assert Archive(tmp_path).select() == ["c"]
    assert [variant.number for variant in case.variants] == [*range(1, 11)]
    assert [each.name for each in case.implementations] == ["repaired", "repaired-fast"]


@pytest.mark.parametrize(
    "change",
    [
        {"variant": ["args: [1], expected: 1.0"]},
        {"variant": ["args: [true], expected: 1"]},
        {"variant": ["args: [1], expected: 1, hidden: true"]},
        {"settings": "limits: {cpu_seconds: 3}"},
        {"settings": "compare: {ignore_order: true}"},
        {"settings": "prelude: import math"},
        {"contract": "def admits(call): return True"},
        {"repaired": "# a comment"},
    ],
    ids=str,
)
def test_the_digest_covers_fixtures_hooks_and_implementations(tmp_path, change):
    digests = set()
    for name, changes in (("before", {}), ("after", change)):
        parts = {"variant": ["args: [1], expected: 1"], "repaired": ""} | changes
        write_case(tmp_path / name, "c", parts.pop("variant"), **parts)
        digests.add(load(tmp_path / name).digest)
    assert len(digests) == 2
