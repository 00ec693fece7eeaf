"""Finds the changes in what git, `diff -u` or a coding agent wrote.

An agent's patch may stand in a chat reply, after its reasoning, or be in the `*** Begin Patch`
format. All that is not a part of a change is left behind here.
"""

import os
import re

from harness.errors import InputError, Problem
from harness.python.reasoning import ANY_TAG, answers_in, without_reasoning
from harness.python.syntax import tree_of
from harness.repair.candidates.changes import Action, FileChange
from harness.repair.candidates.hunks import is_in_a_hunk, names_a_file, read_hunk
from harness.support.files import decode_text

_SUFFIXES = (".diff", ".patch")
# A patch starts a line, or follows a tag such as `</think>`.
_SIGN_OF_A_PATCH = re.compile(
    r"(^|>)(diff --git |--- [^>\n]*\n\+\+\+ |\*\*\* Begin Patch)|^@@[ \r\n]", re.M
)
_START_OF_A_COMMIT = re.compile(r"(From|commit) [0-9a-f]{40}")
_AGENT_HEADER = re.compile(r"\*\*\* (Update|Add|Delete) File: (.+)")
_AGENT_ACTIONS = {"Update": Action.EDIT, "Add": Action.ADD, "Delete": Action.DELETE}
_AGENT_MOVE = "*** Move to: "
_GIT_FACT = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:dis)?similarity index|index"
    r"|rename from|rename to|copy from|copy to) (.*)"
)
_BINARY_FILES = re.compile(r"Binary files (.+?) and (.+) differ")
_BINARY_LINE = re.compile(r"(literal|delta) \d+|[A-Za-z][!-~]{5,}")
_QUOTED = re.compile(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])+"')
# `diff -N` gives a file that is absent the time 0.
_TIME_ZERO = re.compile(r"\t(1970-01-01|1969-12-31) ")
_NO_FILE = "/dev/null"
_LONGEST_PATH = 1000
# Two such paths, with every byte written in octal.
_LONGEST_HEADER = 10 * _LONGEST_PATH
_HIDDEN_LINE = " (a line of a hunk)"


def is_patch(name: str, data: bytes) -> bool:
    """A Python file may hold a patch in a string, and is still Python."""
    if name.endswith(_SUFFIXES):
        return True
    text = decode_text(data, name, errors="replace")
    return bool(_SIGN_OF_A_PATCH.search(text)) and not tree_of(data)


def read_changes(data: bytes, name: str, main_file: str) -> list[FileChange]:
    """`name` is the patch's own. Hunks that name no file are for `main_file`."""
    text = _text_of(data, name)
    changes = _DiffReader(text, main_file).read()
    if not changes:
        raise InputError(Problem(name, "this patch changes no file", "Write it with `git diff`."))
    if re.search(ANY_TAG, text) and not _START_OF_A_COMMIT.match(text):
        changes = _changes_in_answer(text, changes, main_file)
    if not changes:
        cause = "this reply has a patch only in its reasoning, and none in its answer"
        raise InputError(Problem(name, cause, "A draft is not judged. Let the model finish."))
    for hunk in (hunk for change in changes for hunk in change.hunks):
        if hunk.broken_at:
            cause = "this line is in a hunk, but starts with none of `+`, `-` and a space"
            cure = "Put a space before it, or remove text that is not part of the patch."
            raise InputError(Problem(f"{name}:{hunk.broken_at}", cause, cure))
    for change in changes:
        if max(len(change.old), len(change.new)) > _LONGEST_PATH:
            cause = f"this path is longer than {_LONGEST_PATH:,} characters"
            raise InputError(Problem(f"{name}:{change.line}", cause, "Use a shorter one."))
        # git refuses a hunk that is only context.
        change.hunks = [
            hunk for hunk in change.hunks if any(line[0] in "+-" for line in hunk.lines)
        ]
    return changes


def _text_of(data: bytes, name: str) -> str:
    """A patch holds bytes of any encoding, and they must reach git as they are."""
    text = decode_text(data, name, errors="surrogateescape")
    # git ends its own lines with LF. So if all end in CRLF, an editor or a shell has done that.
    if text.count("\r\n") == text.count("\n"):
        return text.replace("\r\n", "\n")
    return text


def _changes_in_answer(text: str, changes: list[FileChange], main_file: str) -> list[FileChange]:
    """A tag in a hunk is only code, so those lines are hidden while the reasoning is taken out."""
    lines = text.split("\n")
    shown = list(lines)
    for hunk in (hunk for change in changes for hunk in change.hunks):
        for index in range(hunk.line, hunk.line + len(hunk.lines)):
            shown[index] = _HIDDEN_LINE
        if hunk.starts:
            # After its numbers, a header quotes a line of the code.
            shown[hunk.line - 1] = re.sub(ANY_TAG, "", hunk.header)
    reply = without_reasoning("\n".join(shown), is_program=lambda _: False)
    for answer in answers_in(reply):
        # What was taken out has left its line ends, so every line still has its number.
        kept = answer.split("\n")
        restored = [lines[i] if line == _HIDDEN_LINE else line for i, line in enumerate(kept)]
        if found := _DiffReader("\n".join(restored), main_file).read():
            return found
    return []


class _DiffReader:
    """Each `_read` method starts at the current line, and stops after what it has read."""

    def __init__(self, text: str, main_file: str) -> None:
        self._lines = text.split("\n")
        self._main_file = main_file
        self._index = 0
        self._commit = 0
        self._changes: list[FileChange] = []

    def read(self) -> list[FileChange]:
        while self._index < len(self._lines):
            line = self._line
            if line.startswith("diff --git ") and len(line) < _LONGEST_HEADER:
                self._read_git_header()
            elif names_a_file(self._lines, self._index):
                self._read_names(self._begin("", ""))
            elif found := _AGENT_HEADER.match(line):
                self._read_agent_header(_path(found[2]), _AGENT_ACTIONS[found[1]])
            elif line.startswith("@@"):
                self._index += 1
                self._read_hunk(line)
            else:
                self._read_other_line()
        return self._changes

    @property
    def _line(self) -> str:
        return self._lines[self._index].rstrip("\r") if self._index < len(self._lines) else ""

    def _begin(self, old: str, new: str) -> FileChange:
        self._changes.append(FileChange(self._index + 1, old, new, commit=self._commit))
        return self._changes[-1]

    def _read_other_line(self) -> None:
        if _START_OF_A_COMMIT.match(self._line):
            self._commit += 1
        elif len(self._line) < _LONGEST_HEADER and (found := _BINARY_FILES.match(self._line)):
            self._begin(_path(found[1], "a/"), _path(found[2], "b/")).is_binary = True
        self._index += 1

    def _read_git_header(self) -> None:
        path = _same_path_twice(self._line.removeprefix("diff --git "))
        change = self._begin(path, path)
        self._index += 1
        while found := _GIT_FACT.fullmatch(self._line):
            _note_fact(change, found[1], found[2])
            self._index += 1
        if names_a_file(self._lines, self._index):
            self._read_names(change)
        elif self._line.startswith(("Binary files ", "GIT binary patch")):
            self._read_binary(change)

    def _read_binary(self, change: FileChange) -> None:
        change.is_binary = True
        has_content = self._line == "GIT binary patch"
        self._index += 1
        # An empty line ends the new content. The old content follows, which nothing needs.
        while has_content and _BINARY_LINE.fullmatch(self._line):
            change.binary_lines.append(self._line)
            self._index += 1

    def _read_names(self, change: FileChange) -> None:
        old_line, new_line = self._lines[self._index : self._index + 2]
        self._index += 2
        old = _path(old_line[4:], "a/", "b/")
        new = _path(new_line[4:], "b/", "a/")
        if old == _NO_FILE or (_TIME_ZERO.search(old_line) and " -0,0 " in self._line):
            change.action = Action.ADD
        elif new == _NO_FILE or (_TIME_ZERO.search(new_line) and " +0,0 " in self._line):
            change.action = Action.DELETE
        # git's own header has given the names more exactly.
        if not (change.old and change.new):
            change.old = new if old == _NO_FILE else old
            change.new = old if new == _NO_FILE else new
        self._read_hunk_without_header()

    def _read_agent_header(self, path: str, action: Action) -> None:
        change = self._begin(path, path)
        change.action = action
        self._index += 1
        if self._line.startswith(_AGENT_MOVE):
            change.action = Action.RENAME
            change.new = _path(self._line.removeprefix(_AGENT_MOVE))
            self._index += 1
        self._read_hunk_without_header()

    def _read_hunk_without_header(self) -> None:
        while self._index < len(self._lines) and not self._line:
            self._index += 1
        if is_in_a_hunk(self._lines, self._index):
            self._read_hunk("")

    def _read_hunk(self, header: str) -> None:
        if not self._changes:
            self._begin(self._main_file, self._main_file)
        hunk, self._index = read_hunk(self._lines, self._index, header)
        self._changes[-1].hunks.append(hunk)


def _note_fact(change: FileChange, fact: str, value: str) -> None:
    """Take in one of the lines that follow `diff --git`."""
    if fact == "new file mode":
        change.action = Action.ADD
        change.mode = value
    elif fact == "deleted file mode":
        change.action = Action.DELETE
        change.mode = value
    elif fact == "new mode":
        change.mode = value
    elif fact == "index":
        hashes, _, mode = value.partition(" ")
        change.index = f"index {hashes}"
        change.mode = mode or change.mode
    elif fact in ("rename from", "copy from"):
        change.action = Action(fact.split()[0])
        change.old = _unquoted(value)
    elif fact in ("rename to", "copy to"):
        change.new = _unquoted(value)


def _same_path_twice(text: str) -> str:
    """The path in `a/PATH b/PATH`, with any prefixes or none. It is "" if the two differ."""
    for space in re.finditer(" ", text):
        old = _unquoted(text[: space.start()])
        new = _unquoted(text[space.end() :])
        if old == new:
            return old
        path = old.partition("/")[2]
        if path and path == new.partition("/")[2]:
            return path
    return ""


def _path(text: str, *prefixes: str) -> str:
    """Without the first of the prefixes that it has. `diff` puts a tab and a date after a name."""
    path = _unquoted(text.partition("\t")[0].strip())
    prefix = next((each for each in prefixes if path.startswith(each)), "")
    return path.removeprefix(prefix).removeprefix("./")


def _unquoted(text: str) -> str:
    """git quotes an unusual name as C would."""
    if not (text.endswith('"') and _QUOTED.fullmatch(text)):
        return text
    # This gives a character for each byte, and Latin-1 turns them back into those bytes.
    characters = os.fsencode(text[1:-1]).decode("unicode_escape")
    return os.fsdecode(characters.encode("latin-1"))
