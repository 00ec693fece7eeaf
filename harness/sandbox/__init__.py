"""The one place where foreign code runs. It reports what the code did, and never gives a verdict.

`pool.Sandbox` is the way in. The modules under `inside` run in the forking parent and its children.
"""
