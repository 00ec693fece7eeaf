"""Makes checks of test code: unittest, pytest, doctest, or a script of bare assertions.

    conversion = convert(Source("test.py", text), solution, settings, runner)

`settings` is a `Case`, of which `module`, `function`, `prelude`, `setup`, `files`, `common`,
`compare` and `limits` count. `solution` may be None: the checks are then not tried, and an
assertion that only the solution could have shown to need `==` stays sealed. The `Conversion` has
the `checks` of variant 1, the reason for each that is `exposed`, and what is `left_out`.

A test function gives one check, or one for each row if it loops over a table. A script gives one
for each assertion that shares nothing with the others, and functions that it calls are followed.
So a benchmark's `def check(candidate)` needs only a last line `check(entry_point)`, and
`shares_names=True`, which lets the test see the solution's names without importing them.

`scripts/` divides the tests, in the sandbox. `convert.py` tries each on the solution, and asks for
a plainer form of those that fail. `convert` may be called from the work of `Runner.map`.
"""

from harness.importers.tests.convert import Conversion, convert

__all__ = ["Conversion", "convert"]
