"""The limit of `grade`: `python sandbox_alone.py CASE WORKERS`, in an archive with `samples.jsonl`.

Each sample runs in the harness's own sandbox, and its reply is dropped. No sample is validated,
no answer is judged, and nothing is written. It prints the number of replies.
"""

import json
import sys
from pathlib import Path

from harness.archive.store import Archive
from harness.judging.inputs import batch_of, module_for
from harness.judging.runner import Runner
from harness.model.source import Source
from harness.sandbox.jobs import Reply
from harness.sandbox.python.execute import Execution

CASE = Archive(Path()).load(sys.argv[1])
BATCH = batch_of(CASE, [variant.checks for variant in CASE.variants])


async def reply_to(line: str) -> Reply:
    module = module_for(CASE, Source("solution.py", json.loads(line)["solution"]))
    return await Execution(module, CASE.limits).job(BATCH, None)


with Runner(int(sys.argv[2])) as runner, open("samples.jsonl") as samples:
    replies = runner.sandbox.run_all(map(reply_to, samples))
    print(sum(reply.exit_code == 0 for reply in replies))
