"""Runs an engine, and kills it in the middle of its work once it has been asked to start so many battles.

Usage: killer.py BATTLES COMMAND...
"""

import json
import subprocess
import sys

import psutil

left = int(sys.argv[1])
with subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE) as engine:
    for line in sys.stdin.buffer:
        engine.stdin.write(line)
        engine.stdin.flush()
        left -= len(json.loads(line).get("start", {}).get("battles", []))
        if left <= 0:
            engine.kill()
            psutil.Process().kill()
