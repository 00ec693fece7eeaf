"""Model samples as human-eval, EvalPlus and LiveCodeBench write them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import InputError, Problem, closest
from harness.grading.catalogue import Catalogue
from harness.grading.model import Form, NotRun, NotRunReason, Submission, Task
from harness.grading.samples.folders import is_numbered, sample_files, task_of
from harness.grading.samples.languages import language_named, stated_language
from harness.grading.samples.messages import has_reasoning_apart, is_messages, opening_of, reply_of
from harness.python.syntax import tree_of
from harness.support.files import MAX_SOURCE_BYTES, MEGABYTE, as_typed, decode_text, read_file
from harness.support.json_lines import MAX_OBJECT_CHARACTERS, MAX_PROBLEMS, read_objects

# What human-eval, LiveCodeBench and APPS call a task's name. The first that a sample has counts.
_TASK_KEYS = ("task_id", "question_id", "problem_id")
_FORMS = (Form.SOLUTION, Form.COMPLETION)


def task_name(sample: object, place: str, default: str = "") -> str:
    """`id` may be the sample's own, so it counts only if nothing else names a task."""
    if not isinstance(sample, Mapping):
        cure = 'Write each as {"task_id": ..., "completion": ...}.'
        raise InputError(Problem(place, "a sample must be an object", cure))
    key = _task_key(sample)
    if default and key == "id":
        return default
    name = sample.get(key)
    if type(name) is int or isinstance(name, str):
        return str(name)
    cause = f"`{key}` must be text or a whole number" if key in sample else "there is no `task_id`"
    raise InputError(Problem(place, cause, "Give the task's name, or one case with `--case`."))


def _task_key(sample: Mapping[str, Any]) -> str:
    for key in _TASK_KEYS:
        if key in sample:
            return key
    return "id"


def code_of(sample: Mapping[str, Any], place: str, extract: bool = True) -> tuple[str, Form]:
    form = _form_of(sample, place)
    code = sample[form]
    if not (isinstance(code, str) or is_messages(code)):
        cause = f"`{form}` must be text" + (", and is null" if code is None else "")
        cure = 'Write one sample a line, and "" where the model gave no answer.'
        raise InputError(Problem(place, cause, cure))
    opening = _opening_for(sample, form) if extract and "prompt" in sample else ""
    return reply_of(code, opening, place), form


def _form_of(sample: Mapping[str, Any], place: str) -> Form:
    """A whole `solution` comes before a `completion`, as in EvalPlus. A null comes last."""
    for form in _FORMS:
        if sample.get(form) is not None:
            return form
    for form in _FORMS:
        if form in sample:
            return form
    near = [key for key in map(str, sample) if closest(key, ("completion", "solution"))]
    cure = f"Rename `{near[0]}`." if near else "Put the code under one of those keys."
    raise InputError(Problem(place, "there is neither a `completion` nor a `solution`", cure))


def _opening_for(sample: Mapping[str, Any], form: Form) -> str:
    """The tag by which the sample's prompt began reasoning that is still in the code."""
    opening = opening_of(sample["prompt"])
    if not opening or has_reasoning_apart(sample):
        return ""
    # A `solution` that is valid code has been taken out of its reply already.
    code = sample[form]
    if form is Form.SOLUTION and isinstance(code, str) and tree_of(code):
        return ""
    return opening


class _Sample(NamedTuple):
    """`suffix` follows the name of the file or folder, and says where in it the sample is."""

    place: str
    suffix: str
    data: dict[str, Any]


def _samples_in(path: Path) -> Iterator[_Sample]:
    if path.is_dir():
        for file in sample_files(path):
            if not is_numbered(file) or (file.parent == path and not (path / "0.py").exists()):
                cause = "lies among samples, but is not a numbered file in a task's folder"
                raise InputError(Problem(as_typed(file), cause, "Move it, or rename it."))
            code = decode_text(read_file(file, MAX_OBJECT_CHARACTERS), as_typed(file))
            data = {"task_id": task_of(file), "solution": code}
            yield _Sample(as_typed(file), f"/{file.relative_to(path)}", data)
        return
    for entry in read_objects(path):
        data = entry.data
        codes = data.get("code_list")
        if not (codes and isinstance(codes, list)) or "solution" in data or "completion" in data:
            yield _Sample(entry.place, f":{entry.position}", data)
            continue
        # LiveCodeBench keeps a task's samples in one object, in lists that run side by side.
        shared = {key: value for key, value in data.items() if not key.endswith("_list")}
        for index, code in enumerate(codes):
            yield _Sample(entry.place, f":{entry.position}[{index}]", shared | {"solution": code})


class Samples:
    """The files are read twice: to validate all samples first, then to grade them as a stream.

    With `chosen` cases, the samples of other tasks are left out and counted, even if those tasks
    have no case.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        catalogue: Catalogue,
        chosen: Sequence[str],
        *,
        verdict_only: bool,
        extract: bool,
    ) -> None:
        self._paths = paths
        self._catalogue = catalogue
        self._chosen = set(chosen)
        self._verdict_only = verdict_only
        self._extract = extract
        self._default = chosen[0] if len(chosen) == 1 else ""
        self._load = cache(catalogue.load)
        self._case_by_task: dict[str, str] = {}
        for case in chosen:
            self._case_by_task[catalogue.task_id(case)] = case
            self._case_by_task[case] = case
        # If a chosen case's `task_id` cannot be read, any unknown task may be that case.
        self._may_leave_out = bool(chosen) and not any(map(catalogue.is_invalid, chosen))
        self.counts: Counter[str] = Counter()
        self.left_out = 0
        problems: list[Problem] = []
        for path in paths:
            problems += self._validate(path)
        if not (problems or self.counts):
            cure = "Name a case that has samples, or leave the option out."
            problems = [Problem("--case", "every sample belongs to another case", cure)]
        if problems:
            raise InputError(*problems)

    def _validate(self, path: Path) -> list[Problem]:
        # A problem is reported at its first line only, however many samples share it.
        problems: dict[str, Problem] = {}
        unknown: dict[str, str] = {}
        unreadable: Sequence[Problem] = ()
        entry = None
        try:
            for entry in _samples_in(path):
                try:
                    task = self._task(entry)
                except InputError as error:
                    problems.setdefault(error.problems[0].cause, error.problems[0])
                    if len(problems) == MAX_PROBLEMS:
                        stop = Problem(as_typed(path), "there may be more; reading stopped here")
                        return [*problems.values(), stop]
                    continue
                if task:
                    self.counts[task.case] += 1
                elif self._may_leave_out or self._name(entry) in self._case_by_task:
                    self.left_out += 1
                else:
                    unknown.setdefault(self._name(entry), entry.place)
        except InputError as error:
            unreadable = error.problems
        if entry is None and not unreadable:
            return [Problem(as_typed(path), "holds no sample", "Check the file.")]
        found = [*unreadable, *problems.values()]
        if unknown:
            name, place = next(iter(unknown.items()))
            found.append(self._catalogue.unknown_task(name, place, len(unknown) - 1))
        return found

    def _name(self, entry: _Sample) -> str:
        return task_name(entry.data, entry.place, self._default)

    def _task(self, entry: _Sample) -> Task | None:
        """None if the sample's task has no case, or one that was not chosen."""
        name = self._name(entry)
        code, form = code_of(entry.data, entry.place, self._extract)
        if name not in self._case_by_task:
            named = self._catalogue.cases_named(name)
            if not named:
                return None
            among_chosen = self._chosen.intersection(named)
            if len(among_chosen) == 1:
                self._case_by_task[name] = among_chosen.pop()
            else:
                self._case_by_task[name] = self._catalogue.case_of(name, entry.place)
        case = self._case_by_task[name]
        if self._chosen and case not in self._chosen:
            return None
        language = self._language_of(entry, case)
        return Task(case, code, form, self._verdict_only, extract=self._extract, language=language)

    def _language_of(self, entry: _Sample, case: str) -> str:
        word = entry.data.get("language")
        if not word:
            return ""
        language = language_named(word, self._catalogue.language_table)
        return language or stated_language(word, self._load(case), entry.place)

    def __iter__(self) -> Iterator[Submission]:
        unseen = self.counts.copy()
        names_differ = len({path.name for path in self._paths}) == len(self._paths)
        for path in self._paths:
            file = path.name if names_differ and path.name else as_typed(path)
            for entry in _samples_in(path):
                task = self._task(entry)
                if not task and self._chosen:
                    continue
                if not (task and unseen[task.case]):
                    raise _changed(entry.place)
                unseen[task.case] -= 1
                yield Submission(file + entry.suffix, _within_limit(task), sample=entry.data)
        if unseen.total():
            raise _changed(", ".join(map(as_typed, self._paths)))


def _changed(place: str) -> InputError:
    cure = "Run the command again once they are complete. It will go on from here."
    return InputError(Problem(place, "the samples changed while they were graded", cure))


def _within_limit(task: Task) -> Task | NotRun:
    if len(task.code) <= MAX_SOURCE_BYTES:
        return task
    problem = f"the code is larger than the limit of {MAX_SOURCE_BYTES // MEGABYTE} MB"
    return NotRun(task.case, NotRunReason.UNREADABLE, problem)
