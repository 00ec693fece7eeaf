"""What must hold of the two parsers for any bytes at all."""

from harness.archive.fixtures import read_settings, read_variant
from harness.archive.writer import variant_text
from harness.errors import InputError
from harness.model import record
from harness.model.case import Call, Case, Check, Limits, Source
from harness.model.results import Observation, Outcome
from harness.reports import wording
from harness.sandbox.reply import Asked, answer_of, read_reply
from harness.values.compare import Compare, Tolerance, equal

from support import strict_json

CASE = Case("c", "A case", ())
ASKED = Asked(Source("s.py", "def solve():\n    pass"), [["solve", "solve"], ["other"]], Limits())
RULES = (
    Compare(),
    Compare(True, True, True, Tolerance(1e-6, 1e-6)),
    Compare(0, 0, 1, Tolerance(1)),
)


def fixture_reader(data):
    """A file is refused with a place and a cure, or it is read and can be written back."""
    for read in (read_settings, lambda *file: read_variant(*file, 1, "solve", Compare())):
        try:
            result = read(data, "file")
        except InputError as error:
            assert all(each.place.startswith("file:") and each.cure for each in error.problems)
            continue
        if not isinstance(result, dict):
            text = variant_text(result.checks, CASE)
            assert variant_text(read(text.encode(), "file").checks, CASE) == text


def reply_parser(data):
    """Every call is accounted for, and what was read can be compared, shown and recorded."""
    facts, died = read_reply(data, ASKED, 0)
    assert 1 <= len(facts) <= 3 if died else len(facts) == 3
    answers = list(map(answer_of, facts))
    for answer in answers:
        check = Check(1, "a", Call("solve"), answers[0].value)
        for rules in RULES:
            equal(answer.value, check.expected, rules)
        observation = Observation(
            check, Outcome.FAILED, answer.value, answer.failure, answer.output
        )
        text = "".join([*wording.row(observation, 30), *wording.explanation(observation, "s.py")])
        assert text.isprintable()
        strict_json(record.observations_json([observation]))


SEEDS = {
    fixture_reader: [
        b"title: T\nlimits: {cpu_seconds: 1}\nforbid: [a]\ncompare: {tolerance: {abs: 1e-6}}\n",
        b"x-a: &a {args: [1, !tuple [.nan], {? !frozenset [0x1]: ~}]}\nchecks:\n"
        b"- {<<: *a, name: 0, expected: [!decimal 1.1, !fraction 1/3, !date 2031-05-06]}\n"
        b"- name: |\n    b\n  raises: KeyError\n  hidden: yes\n  kwargs: {a: !!binary eA==}\n",
        b'{"checks": [{"name": "\\ud83d\\ude00", "expected": null, "points": 2}]}',
        b"checks: [{name: a, expected: [!py \"{(1, 2j): b'x'}\", !!set {a}, !complex 1+2j]}]",
    ],
    reply_parser: [
        b"+\n=1\n=[2]\n+\n=null\n",
        b'+\n>6869\n~\n=[1,"a",{"k":null},1.5]\n![["KeyError","Exception"],"x",{"s.py":2}]\n+\n?["a"]\n',
        b'-[["SyntaxError"],"x",{"s.py":1}]\n+\n#"is large"\nM[["MemoryError"],"",{}]\n',
        b'+\n=[{"$type":"dict","value":[[{"$type":"tuple","value":[1]},{"$type":"set","value":[2.0]}]]}]\n'
        b'=[{"$type":"decimal","value":"1.1"},{"$type":"fraction","value":"1/3"},2.5]\n+\n'
        b'=[{"$type":"complex","value":[1,{"$type":"float","value":"nan"}]},'
        b'{"$type":"int","value":"0xff"},{"$type":"str","value":"\\\\ud800"}]\n',
        b'+\n=[{"$type":"decimal","value":"NaN"},1e300,{"$type":"fraction","value":"9/7"}]\n'
        b'=[{"$type":"datetime","value":"2031-05-06T10:00:00+01:00"},{"$type":"bytes","value":"00"},'
        b'{"$type":"object","value":{"class":"A","truthy":true}}]\n',
    ],
}
