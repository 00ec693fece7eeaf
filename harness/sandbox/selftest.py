"""Proves that the guards hold on this machine, before anything is judged."""

import tempfile

from harness.errors import HarnessFault, Problem
from harness.model.case import Call, Limits
from harness.sandbox.execute import Module, load_script
from harness.sandbox.guards import UNCONFINED_CURE
from harness.sandbox.pool import Sandbox


def prove_guards(sandbox: Sandbox) -> None:
    """Have a child try what each guard forbids, on a file made for the purpose."""
    with tempfile.NamedTemporaryFile(prefix="harness-canary-") as canary:
        probes = Module(load_script("sandbox", "guard_probes"), preload=False)
        [result] = sandbox.call(probes, [Call("get_past_guards", (canary.name,))], Limits())
    if result.failure:
        cause = f"the sandbox's self-test did not run: {result.failure.summary}"
    elif result.value:
        cause = f"the sandbox's self-test failed: confined code could {', '.join(result.value)}"
    else:
        return
    raise HarnessFault(Problem("", cause, f"Nothing was judged. {UNCONFINED_CURE}"))
