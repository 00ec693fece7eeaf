"""The part of the pytest plugin that needs the harness. Its hooks are in `failure_map_pytest`.

This module holds no assertions: PYTEST_DONT_REWRITE.
"""

# `-p harness.pytest_plugin` loads the plugin too.
pytest_plugins = ["failure_map_pytest"]
