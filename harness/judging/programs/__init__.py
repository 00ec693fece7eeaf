"""Compiles and runs programs in other languages than Python, as commands in the sandbox.

`layout.py` lays a source's files out, `toolchain.py` makes a `Build` of them, and the `Builder`
keeps that. `running.py` runs checks on it, and `failures.py` words what went wrong.
"""
