"""Timing whole processes."""

import compileall
import statistics
import subprocess
import sys
from pathlib import Path

import cmgate

# A child starts with its parent's peak memory, so a small process stands between the two.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
ended = subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
if ended.returncode != int(sys.argv[1]) or b"Traceback" in ended.stderr:
    sys.exit(ended.stderr.decode() or f"It ended with {ended.returncode}.")
"""
SLOW_SECONDS = 10  # a process that takes longer is timed once


def timed(command, exit_code):
    """Seconds, and peak memory in MB, of a command that must end with this code."""
    watch = [sys.executable, "-c", STOPWATCH, str(exit_code)]
    seconds, peak = subprocess.check_output([*watch, *command]).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def race(commands, repeats, exit_code=0):
    """The median seconds and the peak memory of each command. They take turns."""
    runs = [[] for _ in commands]
    for _ in range(repeats):
        for command, own in zip(commands, runs, strict=True):
            if not own or own[0][0] < SLOW_SECONDS:
                own.append(timed(command, exit_code))
    return [(statistics.median(s for s, _ in own), max(m for _, m in own)) for own in runs]


def compile_cmgate():
    """To bytecode, as pip does for the peers."""
    compileall.compile_dir(Path(cmgate.__file__).parent, quiet=1)
