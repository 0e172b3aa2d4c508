"""Starts the wheel's taskrun command. It lies outside the package, which takes longer to import."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "taskrun", "bin", "taskrun")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(program, ["taskrun", *sys.argv[1:]])
