"""Builds the C++ and C# programs the way a studio would, each once for a test run."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from tests.sdks.toolchains import ROOT, require

LANGUAGES = ["python", "cpp", "csharp"]
LOOPS = [("python", "run"), ("cpp", "run"), ("cpp", "poll"), ("csharp", "run"), ("csharp", "poll")]
STRICT_CPP = "-O0 -fno-exceptions -fno-rtti -Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror"


def command_line(words):
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(word) for word in words])


def run(*command):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout


class Builds:
    """Each method returns the command that runs a program."""

    def __init__(self, folder):
        self.folder = folder

    def example(self, game, language):
        source = ROOT / "examples" / game / language
        if language == "python":
            return [sys.executable, *source.glob("*.py")]
        if language == "cpp":
            return self._cpp_engine(source, game)
        return self._dotnet(*source.glob("*.csproj"))

    def probe(self, language):
        if language == "python":
            return [sys.executable, ROOT / "tests/sdks/probes/probe.py"]
        if language == "cpp":
            return self._cpp_engine(ROOT / "tests/sdks/probes/cpp", "probe")
        return self._dotnet(ROOT / "tests/sdks/probes/csharp/Probe.csproj")

    def tool(self, language):
        require(shutil.which("protoc"), "protoc")
        if language == "cpp":
            require(shutil.which("grpc_cpp_plugin"), "gRPC for C++")
            return [self._cmake(ROOT / "examples/tooling/cpp", "tool", "-DCMAKE_CXX_FLAGS=-O0") / "tool"]
        require(os.environ.get("GOOGLE_PROTOBUF_DLL"), "Google.Protobuf")
        return self._dotnet(ROOT / "examples/tooling/csharp/Tool.csproj")

    def decimal_comma_environment(self):
        require(Path("/usr/share/i18n/locales/de_DE").exists(), "The German locale's source")
        locale = self._once("de_DE.UTF-8", lambda out: run("localedef", "-i", "de_DE", "-f", "UTF-8", out))
        return os.environ | {"LOCPATH": str(locale.parent), "LC_ALL": locale.name}

    def _cpp_engine(self, source, name):
        require(Path("/usr/include/nlohmann/json.hpp").exists(), "nlohmann/json")
        prefix = self.folder / "installed"
        options = [f"-DCMAKE_CXX_FLAGS={STRICT_CPP}", f"-DCMAKE_INSTALL_PREFIX={prefix}"]
        self._cmake(ROOT / "engine_adapter/cpp", "sdk", *options, target="install")
        return [self._cmake(source, name, *options) / name]

    def _cmake(self, source, name, *options, target="all"):
        cmake = require(shutil.which("cmake"), "CMake")

        def build(out):
            run(cmake, "-S", source, "-B", out, *options)
            run(cmake, "--build", out, "--parallel", "1", "--target", target)

        return self._once(f"cpp-{name}", build)

    def _dotnet(self, project):
        dotnet = require(shutil.which("dotnet"), "The .NET SDK")

        def build(out):
            offline = [
                "--source",
                out,
                "-p:NuGetAudit=false",
                "-p:UseAppHost=false",
                "--disable-build-servers",
            ]
            run(dotnet, "build", project, "--artifacts-path", out, "-warnaserror", "-maxCpuCount:1", *offline)

        out = self._once(f"csharp-{project.stem}", build)
        return [dotnet, out / "bin" / project.stem / "debug" / f"{project.stem}.dll"]

    def _once(self, name, build):
        out = self.folder / name
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".lock"):
            if not (out / ".built").exists():
                build(out)
                (out / ".built").touch()
        return out
