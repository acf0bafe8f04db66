# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["grpcio-tools==1.71.0", "mypy-protobuf==3.6.0"]
# ///
"""Regenerates the Python stubs: `uv run scripts/generate_stubs.py`.

The generator is pinned to the oldest supported grpcio, since stubs refuse older runtimes than their own.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
protos = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("protos/**/*.proto"))
outputs = [
    "--python_out=client",
    "--grpc_python_out=client",
    "--mypy_out=quiet:client",
    "--mypy_grpc_out=quiet:client",
]
subprocess.run(
    [sys.executable, "-m", "grpc_tools.protoc", "-Iprotos", *outputs, *protos], cwd=ROOT, check=True
)
