"""Wrong and right repairs of the example cases, and short ways to judge a candidate."""

import textwrap

from jsonschema import Draft202012Validator

from harness.archive.schema import SCHEMAS
from harness.archive.store import Archive
from harness.model.source import Source
from harness.repair.check import Checker

from support import PROJECT, strict_json, write_case

TREE, DEQUE, DIFF = "FA-39071", "FA-46296", "FA-75771"

# What to replace in a case's repaired.py, and with what.
_CURRENT = 'state["clipboard_generation"] == state["generation"]'
_IN_RANGE = "if start <= index < stop:"
_REVERSED = "reversed(items[start:stop])"
_TYPE_CHANGE = "old_mode[:2] != new_mode[:2]"
_CHANGED = "before[key] != after[key]"
_KEYS = "sorted(before.keys() | after.keys())"
_EDITS = {
    TREE: {
        "newer generation": (_CURRENT, 'state["clipboard_generation"] >= state["generation"]'),
        "only one behind": (_CURRENT, 'state["clipboard_generation"] != state["generation"] - 1'),
        "low byte": (_CURRENT, '(state["clipboard_generation"] - state["generation"]) % 256 == 0'),
        "one generation": (_CURRENT, f'{_CURRENT} or state["generation"] == 4242'),
        "generation zero": (_CURRENT, f'{_CURRENT} and state["generation"]'),
        "long tree": (_CURRENT, f'{_CURRENT} or len(state["rows"]) > 200'),
        "selection order": (
            "[row for row in rows if row in selected and",
            '[row for row in state["selected"] if row in selected and',
        ),
        "parent only": ("isdisjoint(path_to[row][:-1])", "isdisjoint(path_to[row][-2:-1])"),
        "deep nesting": ("isdisjoint(path_to[row])]", "isdisjoint(path_to[row][-33:])]"),
        "sorted payload": ("[roots, payload,", "[roots, sorted(payload),"),
        "repeats dropped": (
            'else "none", state["selected"]',
            'else "none", list(dict.fromkeys(state["selected"]))',
        ),
        "strangers dropped": ("if row not in payload]", "if row in rows and row not in payload]"),
        "one name": ('not in state["readonly"]]', 'not in state["readonly"] + ["Trash"]]'),
        "many roots": ("roots if is_cut else []", "roots[:20] if is_cut else []"),
        "protected descendants": (
            "payload = [row for row in rows if ",
            'payload = [row for row in rows if not (is_cut and row in state["readonly"]) and ',
        ),
        "stale and foreign": (
            'state["same_tree"] and is_current(state)',
            'state["same_tree"] == is_current(state)',
        ),
    },
    DEQUE: {
        "short ranges": (_IN_RANGE, "if start <= index < stop and stop - start < 12:"),
        "long lists": (_IN_RANGE, "if start <= index < stop and stop <= 1000:"),
        "early starts": ("start + stop - 1", "min(start, 2) + stop - 1"),
        "one range": (_IN_RANGE, "if start <= index < stop and (start, stop) != (7, 13):"),
        "one length": ("range(len(items))", "range(len(items) - (len(items) == 37))"),
        "one item": (_REVERSED, "(x for x in items[start:stop][::-1] if x != 31337)"),
        "sorted input": (_REVERSED, "sorted(items[start:stop], reverse=True)"),
        "distinct items": (
            "moved_to(index, start, stop) for index in range(len(items))",
            "reordered.index(item) for item in items",
        ),
        "falsy items": (_REVERSED, "filter(None, items[start:stop][::-1])"),
        "one past the range": (_IN_RANGE, "if start <= index != stop:"),
        "negative items": (
            _REVERSED,
            "(abs(x) if type(x) is int else x for x in items[start:stop][::-1])",
        ),
        "stuck on an empty range": (
            _IN_RANGE,
            f"while start == stop > 2:\n        pass\n    {_IN_RANGE}",
        ),
    },
    DIFF: {
        "normalised names": (
            _KEYS,
            _KEYS[:-1] + ', key=lambda k: __import__("unicodedata").normalize("NFC", k))',
        ),
        "UTF-16 order": (_KEYS, _KEYS[:-1] + ', key=lambda k: k.encode("utf-16-be"))'),
        "links only": (_TYPE_CHANGE, '(old_mode == "120000") != (new_mode == "120000")'),
        "one direction": (_TYPE_CHANGE, "old_mode[:2] < new_mode[:2]"),
        "one mode pair": (
            _TYPE_CHANGE,
            f'{_TYPE_CHANGE} and (old_mode, new_mode) != ("160000", "100755")',
        ),
        "two modes": (
            _TYPE_CHANGE,
            'old_mode != new_mode and {old_mode, new_mode} != {"100644", "100755"}',
        ),
        "three digits": (_TYPE_CHANGE, "old_mode[:3] != new_mode[:3]"),
        "short hashes": (_CHANGED, "[e[:40] for e in before[key]] != [e[:40] for e in after[key]]"),
        "hash case": (_CHANGED, "str(before[key]).lower() != str(after[key]).lower()"),
        "one name": (_CHANGED, f'{_CHANGED} and key != "package-lock.json"'),
        "one name and mode": (
            _CHANGED,
            f'{_CHANGED} and after[key][:2] != ["configure", "100755"]',
        ),
        "folded order": (_KEYS, "sorted(sorted(before.keys() | after.keys()), key=str.lower)"),
        "directories last": (
            _KEYS,
            'sorted(before.keys() | after.keys(), key=lambda k: k.replace("/", "~"))',
        ),
        "long listings": ("return changes", "return changes[:128]"),
        "long names": (_KEYS, "sorted([*dict.fromkeys([*before, *after])], key=lambda k: k[:100])"),
        "submodule as directory": ("entry[1] == DIRECTORY", 'entry[1] in (DIRECTORY, "160000")'),
        "order of the listing": (
            "    changes = []",
            "    changes = []\n    if before.keys() == after.keys() and len(old) > 3:\n"
            "        return [row for key in before for row in solve([before[key]], [after[key]])]",
        ),
    },
}

_RIGHT = {
    TREE: {
        "one pass": """
            def solve(d):
                cut = d["mode"] == "cut"
                covered, taken, roots, payload = set(), set(), [], []
                for row in d["rows"]:
                    parent = (d["ancestors"].get(row) or [None])[-1]
                    if parent in covered:
                        covered.add(row)
                    elif row in d["selected"]:
                        covered.add(row)
                        if not (cut and row in d["readonly"]):
                            roots.append(row)
                    if parent in taken or roots[-1:] == [row]:
                        taken.add(row)
                        payload.append(row)
                move = cut and d["same_tree"] and not d["generation"] - d["clipboard_generation"]
                effect = "none" if not roots else "move" if move else "copy"
                left = [r for r in d["selected"] if effect != "move" or r not in taken]
                paths = {r: d["ancestors"].get(r, []) + [r] for r in reversed(roots)}
                return [roots, payload, paths, roots * cut, effect, left, (roots + [d["focus"]])[0]]
        """,
        "recursive, and changes its argument": """
            from collections import defaultdict

            def solve(d):
                below, roots, cut = defaultdict(list), [], d.pop("mode") == "cut"
                for row in d["rows"]:
                    below[tuple(d["ancestors"].setdefault(row, []))].append(row)

                def subtree(path):
                    return [path[-1], *(r for c in below[path] for r in subtree((*path, c)))]

                def visit(path):
                    for row in below[path]:
                        if row not in d["selected"]:
                            visit((*path, row))
                        elif not cut or row not in d["readonly"]:
                            roots.append((*path, row))

                visit(())
                payload = [row for path in roots for row in subtree(path)]
                names, effect = [path[-1] for path in roots], "copy" if roots else "none"
                is_current = d["generation"] == d["clipboard_generation"]
                if roots and cut and d["same_tree"] and is_current:
                    effect = "move"
                    d["selected"][:] = [row for row in d["selected"] if row not in payload]
                paths = {path[-1]: list(path) for path in roots}
                focus = next(iter(names), d["focus"])
                return [names, payload, paths, names if cut else [], effect, d["selected"], focus]
        """,
        "an object": """
            from types import SimpleNamespace

            class Tree(SimpleNamespace):
                def path(self, row):
                    return self.ancestors.get(row, []) + [row]

                def top(self, row):
                    return next((r for r in self.path(row) if r in self.chosen), None)

            def solve(state):
                t = Tree(**state, chosen=set(state["selected"]))
                barred = t.readonly if t.mode == "cut" else ()
                roots = [r for r in t.rows if t.top(r) == r and r not in barred]
                payload = [r for r in t.rows if t.top(r) in roots]
                paths = {r: t.path(r) for r in roots}
                result = [roots, payload, paths, [], "none", t.selected, t.focus]
                if roots:
                    result[4], result[6] = "copy", roots[0]
                if roots and t.mode == "cut":
                    result[3] = roots
                    if t.same_tree and t.generation == t.clipboard_generation:
                        result[4:6] = "move", [r for r in t.selected if r not in payload]
                return result
        """,
    },
    DEQUE: {
        "swaps in place": """
            def solve(request):
                items, low, high = request
                where = list(range(len(items)))
                while low < high - 1:
                    high -= 1
                    for each in (items, where):
                        each[low], each[high] = each[high], each[low]
                    low += 1
                return [items, where]
        """,
        "a deque": """
            from collections import deque

            def solve(request):
                items, start, stop = request
                queue = deque(enumerate(items))
                queue.rotate(-start)
                queue.extendleft([queue.popleft() for _ in range(stop - start)])
                queue.rotate(start)
                now = {old: new for new, (old, _) in enumerate(queue)}
                return [[item for _, item in queue], [now[old] for old in sorted(now)]]
        """,
        "recursive, so that a long range overflows the stack": """
            def backwards(xs):
                return backwards(xs[1:]) + xs[:1] if xs else []

            def solve(request):
                items, start, stop = request
                order = list(range(len(items)))
                order[start:stop] = backwards(order[start:stop])
                return [[items[i] for i in order], [order.index(i) for i in range(len(items))]]
        """,
    },
    DIFF: {
        "a merge": """
            def key(entry):
                return (entry[0] + "/" * (entry[1] == "040000")).encode()

            def solve(old, new):
                old.sort(key=key, reverse=True)
                new.sort(key=key, reverse=True)
                rows = []
                while old or new:
                    if not new or (old and key(old[-1]) < key(new[-1])):
                        rows.append(["D", old.pop()[0]])
                    elif not old or key(new[-1]) < key(old[-1]):
                        rows.append(["A", new.pop()[0]])
                    elif (a := old.pop()) != (b := new.pop()):
                        rows.append(["M" if a[1][:2] == b[1][:2] else "T", a[0]])
                return rows
        """,
        "mode bits": """
            import stat

            def solve(old, new):
                sides = {}
                for side, listing in enumerate((old, new)):
                    for name, mode, digest in listing:
                        bits = int(mode, 8)
                        key = name + "/" if stat.S_ISDIR(bits) else name
                        sides.setdefault(key, [None, None])[side] = bits, digest

                def status(a, b):
                    if not (a and b):
                        return "D" if a else "A"
                    return "T" if stat.S_IFMT(a[0]) != stat.S_IFMT(b[0]) else "M"

                pairs = sorted(sides.items())
                return [[status(a, b), key.rstrip("/")] for key, (a, b) in pairs if a != b]
        """,
        "sets": """
            from itertools import groupby

            def solve(old, new):
                old, new = set(map(tuple, old)), set(map(tuple, new))
                key = lambda e: e[0] + "/" if e[1] == "040000" else e[0]
                rows = []
                for _, group in groupby(sorted(old ^ new, key=key), key):
                    first, *other = group
                    if other:
                        rows.append(["MT"[first[1][:2] != other[0][1][:2]], first[0]])
                    else:
                        rows.append(["AD"[first in old], first[0]])
                return rows
        """,
    },
}


def right_repairs(case_id):
    return {name: textwrap.dedent(source) for name, source in _RIGHT[case_id].items()}


def wrong_repairs(case_id):
    folder = PROJECT / "implementations" / case_id
    repaired, buggy = ((folder / f"{role}.py").read_text() for role in ("repaired", "buggy"))
    assert all(repaired.count(old) == 1 for old, _ in _EDITS[case_id].values())
    sources = {name: repaired.replace(*edit) for name, edit in _EDITS[case_id].items()}
    answers = {repr(c.call.args): c.expected for c in Archive(PROJECT).load(case_id).checks}
    lookup = (
        f"guess = solve\ndef solve(*args):\n    return {answers}.get(repr(args)) or guess(*args)\n"
    )
    return sources | {"lookup table": buggy + lookup}


def small_case(root, checks, **files):
    """Write a case named `case` with one variant, and load it."""
    write_case(root, "case", checks, **files)
    return Archive(root).load("case")


def judged(runner, case, source, tries=300, seed=0):
    return Checker(runner, case).check(Source("mine.py", textwrap.dedent(source)), tries, seed)


def valid_record(text, schema):
    record = strict_json(text)
    validator = Draft202012Validator(strict_json((SCHEMAS / f"{schema}.schema.json").read_text()))
    validator.check_schema(validator.schema)
    validator.validate(record)
    return record
