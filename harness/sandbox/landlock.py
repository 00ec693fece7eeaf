"""Builds a Landlock ruleset, which a parent then applies to each child."""

import ctypes
import errno
import os
import stat
import struct
import sys
from collections.abc import Iterable
from enum import IntFlag
from pathlib import Path

_CREATE_RULESET = 444
_ADD_RULE = 445
_HIGHEST_ABI_USED = 6
_ASK_FOR_VERSION = 1
_RULE_PATH_BENEATH = 1
_BIND_AND_CONNECT_TCP = 0b11
_SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


class Access(IntFlag):
    EXECUTE = 1 << 0
    WRITE_FILE = 1 << 1
    READ_FILE = 1 << 2
    READ_DIR = 1 << 3
    REMOVE_DIR = 1 << 4
    REMOVE_FILE = 1 << 5
    MAKE_CHAR = 1 << 6
    MAKE_DIR = 1 << 7
    MAKE_REG = 1 << 8
    MAKE_SOCK = 1 << 9
    MAKE_FIFO = 1 << 10
    MAKE_BLOCK = 1 << 11
    MAKE_SYM = 1 << 12
    REFER = 1 << 13
    TRUNCATE = 1 << 14
    IOCTL_DEV = 1 << 15


TRUNCATE_ABI = 3
READ = Access.READ_FILE | Access.READ_DIR
DISCARD = Access.READ_FILE | Access.WRITE_FILE | Access.TRUNCATE
OWN = ~(Access.EXECUTE | Access.MAKE_CHAR | Access.MAKE_BLOCK | Access.MAKE_SOCK | Access.IOCTL_DEV)
_OF_FILES = Access.EXECUTE | DISCARD | Access.IOCTL_DEV
_SINCE_ABI = {Access.REFER: 2, Access.TRUNCATE: TRUNCATE_ABI, Access.IOCTL_DEV: 5}


def _syscall(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _reported_version() -> int:
    """The level that the kernel claims, or minus the number of the error that it gives."""
    try:
        return _syscall(_CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError as error:
        return -(error.errno or 0)


def refusal() -> int:
    """The number of the error with which the kernel refuses Landlock, or 0."""
    return max(-_reported_version(), 0)


def abi_version() -> int:
    """The highest Landlock level that works here, or 0 where there is none.

    A kernel may claim more than it has: some of RHEL 9's report 6, and refuse the signal scope.
    """
    claimed = _reported_version() if sys.platform == "linux" else 0
    for level in range(min(claimed, _HIGHEST_ABI_USED), 0, -1):
        try:
            os.close(build_ruleset([], level))
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.E2BIG):
                continue
        return level
    return 0


def build_ruleset(grants: Iterable[tuple[Path, Access]], abi: int) -> int:
    """Return the descriptor of a ruleset that denies all it can at this level, except `grants`."""
    handled = sum(right for right in Access if _SINCE_ABI.get(right, 1) <= abi)
    network = _BIND_AND_CONNECT_TCP if abi >= 4 else 0
    attributes = struct.pack("=QQ", handled, network)
    if abi >= 6:
        attributes += struct.pack("=Q", _SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS)
    ruleset = _syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for path, access in grants:
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue
        try:
            rights = access if stat.S_ISDIR(os.fstat(target).st_mode) else access & _OF_FILES
            rule = struct.pack("=Qi", rights & handled, target)
            _syscall(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule, 0)
        finally:
            os.close(target)
    return ruleset
