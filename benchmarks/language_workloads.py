"""Programs in other languages, against a loop that compiles and runs each with no sandbox."""

import os
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import runners
from workloads import Race, largest_sum_case, write_samples

from harness.languages.table import SHIPPED
from harness.languages.tools import is_installed

INPUTS = 10
# In a right program, the sums start from far below zero. Every second program starts from zero.
STARTS = ("-1000000", "0")

C = """\
#include <stdio.h>
int main(void) {
    long count, number, best = START, running = 0;
    scanf("%ld", &count);
    while (count-- && scanf("%ld", &number) == 1) {
        running = running > 0 ? running + number : number;
        if (running > best) best = running;
    }
    printf("%ld\\n", best);
    return 0;
}
"""
CPP = """\
#include <bits/stdc++.h>
using namespace std;
int main() {
    int count;
    cin >> count;
    vector<long> numbers(count);
    for (long &number : numbers) cin >> number;
    long best = START, running = 0;
    for (long number : numbers) {
        running = max(number, running + number);
        best = max(best, running);
    }
    cout << best << endl;
}
"""
JAVA = """\
import java.util.*;
public class Main {
    public static void main(String[] args) {
        Scanner input = new Scanner(System.in);
        long best = START, running = 0;
        for (int count = input.nextInt(); count > 0; count--) {
            long number = input.nextLong();
            running = Math.max(number, running + number);
            best = Math.max(best, running);
        }
        System.out.println(best);
    }
}
"""
JAVASCRIPT = """\
const [count, ...numbers] = require("fs").readFileSync(0, "utf8").trim().split(/\\s+/).map(Number);
let best = START, running = 0;
for (const number of numbers) {
  running = Math.max(number, running + number);
  best = Math.max(best, running);
}
console.log(best);
"""
RUST = """\
use std::io::Read;
fn main() {
    let mut text = String::new();
    std::io::stdin().read_to_string(&mut text).unwrap();
    let (mut best, mut running): (i64, i64) = (START, 0);
    for word in text.split_whitespace().skip(1) {
        let number: i64 = word.parse().unwrap();
        running = number.max(running + number);
        best = best.max(running);
    }
    println!("{}", best);
}
"""


class Loop(NamedTuple):
    """The loop's commands are those of Kattis's problemtools. It gets the first few sources."""

    source: str
    file: str
    compile: str
    run: str
    our_sources: int
    its_sources: int
    must: float


LOOPS = {
    "c": Loop(C, "a.c", "gcc -g -O2 -std=gnu17 -static a.c -lm", "./a.out", 200, 60, 0.8),
    "cpp": Loop(
        CPP,
        "a.cpp",
        "g++ -g -O2 -std=gnu++23 -static a.cpp -lrt"
        " -Wl,--whole-archive -lpthread -Wl,--no-whole-archive",
        "./a.out",
        60,
        12,
        2.5,
    ),
    "java": Loop(
        JAVA,
        "Main.java",
        "javac -encoding UTF-8 Main.java",
        "java -Dfile.encoding=UTF-8 -XX:+UseSerialGC -Xss64m -Xms1024m -Xmx1024m Main",
        24,
        4,
        1,
    ),
    "javascript": Loop(JAVASCRIPT, "a.js", "node -c a.js", "node a.js", 30, 10, 0.8),
    "rust": Loop(
        RUST,
        "a.rs",
        "rustc -Copt-level=3 -Ctarget-cpu=native --edition=2021 a.rs",
        "./a",
        60,
        20,
        0.8,
    ),
}


def distinct(source: str, count: int) -> list[str]:
    return [f"{source.replace('START', STARTS[n % 2])}// {n}\n" for n in range(count)]


def race(language: str, folder: Path, options: Namespace) -> list[Race]:
    title = SHIPPED[language].title
    if not is_installed(SHIPPED[language]):
        raise FileNotFoundError(f"{title} is not installed")
    loop = LOOPS[language]
    checks = largest_sum_case(folder, INPUTS)
    sources = distinct(loop.source, loop.our_sources)
    samples = ({"task_id": "sum", "language": language, "solution": each} for each in sources)
    write_samples(folder / "samples.jsonl", samples)
    # Node takes long to read the certificates that a variable may name, and ours get no variables.
    environment = {name: os.environ[name] for name in os.environ if not name.startswith("NODE_")}

    def passes(source: str) -> bool:
        with tempfile.TemporaryDirectory() as own:
            Path(own, loop.file).write_text(source)
            run = partial(subprocess.run, cwd=own, env=environment, capture_output=True, text=True)
            run(loop.compile.split(), check=True)
            printed = [run(loop.run.split(), input=check["stdin"]).stdout for check in checks]
        return [each.strip() for each in printed] == [check["stdout"] for check in checks]

    ours = partial(runners.harness, folder, options.workers)
    theirs = partial(runners.in_threads, passes, sources[: loop.its_sources], options.workers)
    return [Race(f"Programs in {title}", "an unconfined loop", ours, theirs, loop.must)]


LANGUAGE_WORKLOADS: dict[str, Callable[[Path, Namespace], list[Race]]] = {
    language: partial(race, language) for language in LOOPS
}
