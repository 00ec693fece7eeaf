"""What a page says, in HTML, Markdown and JSON."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from referencing import Registry, Resource

from harness.archive.schema import SCHEMAS
from harness.archive.writer import value_text
from harness.model.case import PROSE_FIELDS
from harness.reports.highlight import highlight
from harness.reports.marks import diff, mark_pair
from harness.values.compare import Compare, Tolerance
from harness.values.show import visible

from site_support import Html, doubling, page, recorded, snapshot
from support import PROJECT, harness, strict_json, write

MARKUP = "</td><script>x</script><b x=\"'> *a* [b](c) | ``` {{ 7*7 }} &lt; \x1b\0\ud800"


def markdown(out, name):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return Html(parser.render((out / name).read_text("utf-8")))


def both(out, case_id):
    return page(out, case_id), markdown(out, f"{case_id}.md")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    harness("report", "--root", PROJECT, "--out", folder, env={"SOURCE_DATE_EPOCH": "0"}, status=0)
    return folder


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    root = tmp_path_factory.mktemp("odd")
    doubling(root, "bare")
    doubling(root, "unrepaired", "repair: Double it.", repaired=None)
    doubling(root, "broken", "repair: Double it.", partial="def solve(x):\n    return x + 2\n")
    text = value_text(MARKUP)
    folder = doubling(
        root,
        "markup",
        checks=[f"name: {text}, args: [{text}], expected: [{text}]"],
        buggy="def solve(x):\n    print(x)\n    raise ValueError(x)  # </pre><script> ```\n",
        partial="def solve(x):\n    return x\n",
        repaired="def solve(x):\n    return [x]\n",
    )
    fields = ("title", "mechanism", "evaluation_group", *PROSE_FIELDS)
    write(folder / "case.yaml", "".join(f"{name}: {text}\n" for name in fields))
    done = harness("report", cwd=root, status=1)
    assert "partial.py passes every check" in done.stdout
    assert "2 verified, 1 unrepaired, 1 broken" in done.stdout
    return root / "reports"


def test_a_page_has_every_part_in_order(out):
    case = recorded(out, "FA-75771")
    hashes = list(dict.fromkeys(result["sha256"] for result in case["results"]))
    stages = [
        ("1 / The failure", 1),
        ("2 / The unsuccessful fix", 1),
        ("3 / The verified repair", 0),
    ]
    parts = [
        f"FA-75771 / {case['category']} / Open access",
        *(case["title"], case["summary"], "Verified by execution"),
        *("Variant 1 · 9 checks per implementation", "Download source bundle", "JSON"),
        *("Root cause", case["root_cause"], "Verified repair", case["repair"]),
        *("Unsuccessful approach", case["unsuccessful_approach"]),
        *("Case contract", case["contract"], "Why this case matters", case["why_it_matters"]),
    ]
    for (title, status), source, sha256 in zip(
        stages, case["sources"].values(), hashes, strict=True
    ):
        parts += [title, f"Exit {status}", source, "Boundary fixture", f"SHA-256 / {sha256}"]
    parts += ["Verification and scope", case["scope"], "Python 3.", "1970-01-01T00:00:00+00:00"]
    parts += [f"Case digest / {case['digest']}"]
    for document in both(out, "FA-75771"):
        rest = document.text
        for part in parts:
            assert part in rest
            rest = rest.partition(part)[2]
        assert "-    return old_mode != new_mode\n+    return old_mode[" in document.text


def test_the_json_is_the_record_of_a_run(out, odd):
    run, report = (
        strict_json((SCHEMAS / f"{n}.schema.json").read_text()) for n in ("run", "report")
    )
    registry = Resource.from_contents(run) @ Registry()
    records = [*out.glob("site/cases/*/case.json"), *odd.glob("site/cases/*/case.json")]
    assert len(records) == 7
    for path in records:
        Draft202012Validator(report, registry=registry).validate(strict_json(path.read_text()))
    printed = harness("run", "FA-75771", "--json", "--root", PROJECT).stdout
    assert strict_json(printed)["cases"][0].items() <= recorded(out, "FA-75771").items()


def test_two_builds_are_the_same_byte_for_byte(out, examples):
    settings = {"SOURCE_DATE_EPOCH": "0", "TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7", "LC_ALL": "C"}
    harness("report", "--jobs", 1, cwd=examples, env=settings, status=0)
    assert snapshot(examples / "reports") == snapshot(out)


def test_empty_sections_are_left_out(odd):
    for document in both(odd, "bare"):
        assert "Verified by execution" in document.text
        assert not re.search(
            "Root cause|Verified repair|Unsuccessful|contract|matters", document.text
        )


@pytest.mark.parametrize("status", ["unrepaired", "broken"])
def test_only_a_verified_case_carries_the_mark(odd, status):
    for document in both(odd, status):
        assert f"This case is {status}" in document.text
        assert "Proposed repair" in document.text
        assert not re.search("Verified|verified repair", document.text)


def test_a_held_case_without_a_repair_promises_none(tmp_path):
    doubling(tmp_path, "c", "repair_access: members\nrepair: zqprose", repaired=None)
    harness("report", cwd=tmp_path, status=0)
    for document in (*both(tmp_path / "reports", "c"), markdown(tmp_path / "reports", "README.md")):
        assert "No repair yet" in document.text
        assert not re.search("(?i)member|zqprose", document.text)


def test_markup_stays_text(odd):
    shown, indexes = visible(MARKUP), (odd / "site/index.html").read_text()
    for document in (*both(odd, "markup"), markdown(odd, "README.md"), Html(indexes)):
        assert shown in document.text
        assert not any(tag in ("b", "em") or "x" in names for tag, names in document.tags)
        assert all("src" in names for tag, names in document.tags if tag == "script")
    for document in both(odd, "markup"):
        assert document.text.count(shown) >= 15
    for name, content in snapshot(odd).items():
        assert name.endswith(".zip") or not re.search("[\0\x1b]", content.decode())


@pytest.mark.parametrize(
    ("left", "right", "rules", "marked"),
    [
        ("[0, 2, 1]", "[0, 3, 1]", Compare(), (["2"], ["3"])),
        ("[1, 2]", "[1, 2, 3]", Compare(), ([], [", 3"])),
        ("'a '", "'a'", Compare(), ([" "], [])),
        ("[1.0, 2]", "[1, 3]", Compare(), (["2"], ["3"])),
        ("[1.0, 2]", "[1, 2]", Compare(strict_types=True), (["1.0"], ["1"])),
        ("[1.01, 2.5]", "[1.0, 2.0]", Compare(tolerance=Tolerance(0.1)), (["2.5"], ["2.0"])),
        ("[3, 2, 1]", "[1, 2, 4]", Compare(ignore_order=True), (["3"], ["4"])),
        ("[" + "1, " * 500 + "]", "[" + "1, " * 500 + "7]", Compare(), ([], ["7"])),
    ],
)
def test_the_differing_part_is_marked(left, right, rules, marked):
    pair = mark_pair(left, right, rules)
    assert tuple([text for text, differs in side if differs] for side in pair) == marked
    assert ["".join(piece.text for piece in side) for side in pair] == [left, right]


def test_a_diff_is_unified():
    lines = [(line.sign, line.text) for line in diff("a\nb\nc\nd\n", "a\nb\nc\ne\nf\n")]
    hunk = [("@", "@@ -2,3 +2,4 @@"), (" ", "b"), (" ", "c"), ("-", "d"), ("+", "e"), ("+", "f")]
    assert lines == hunk


@given(st.lists(st.sampled_from([*"'\"\\#\n\t f{}<&", "'''", '"""', "def "])).map("".join))
@example("1+" * 5000)
@example("\\'''\n" * 15_000 + "\\")
def test_highlighting_keeps_the_source(source):
    assert Html(str(highlight(source + "\n"))).text == source + "\n"


def test_a_string_keeps_its_colour_across_lines():
    html = highlight("x = '#'  # '''\nif '''\nif\n''': 1\n")
    assert re.findall(r'<span class="(\w+)">if<', html) == ["keyword", "string"]


def test_each_kind_of_python_token_has_its_colour():
    source = "@cached\ndef add(a=1e-3, b=rb'<'):  # sum\n    return len(a.max) @ None\n"
    assert re.findall(r'<span class="(?!line)(\w+)">(.*?)<', highlight(source)) == [
        ("name", "@cached"),
        ("keyword", "def"),
        ("name", "add"),
        ("number", "1e-3"),
        ("string", "rb&#39;&lt;&#39;"),
        ("comment", "# sum"),
        ("keyword", "return"),
        ("builtin", "len"),
        ("keyword", "None"),
    ]
