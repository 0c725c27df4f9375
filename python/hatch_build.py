"""Compiles the program into the wheel, for the platform that GOOS and GOARCH name, or else for this one."""
import os
import subprocess
import tempfile
from json import dumps
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The program is static, so one build serves glibc and musl.
TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class Compile(BuildHookInterface):  # type: ignore[type-arg,unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        module = Path(self.root).parent
        self.scratch = tempfile.TemporaryDirectory()
        scratch = Path(self.scratch.name)

        def go(*args: str, **env: str) -> str:
            return subprocess.check_output(["go", *args], cwd=module, env={**os.environ, **env}, text=True)

        system, arch = go("env", "GOOS", "GOARCH").split()
        if f"{system}/{arch}" not in TAGS:
            raise ValueError(f"there is no wheel for {system}/{arch}, only for {', '.join(TAGS)}")
        # With the guest program embedded, a user needs no Go. The overlay leaves the checkout as it is.
        go("run", "./internal/container/prebuild", str(scratch), arch, GOOS="", GOARCH="")
        embedded = {str(module / "internal/guest/prebuilt" / file.name): str(file) for file in scratch.iterdir()}
        (scratch / "overlay.json").write_text(dumps({"Replace": embedded}))
        name = "sandbox.exe" if system == "windows" else "sandbox"
        release = f"{go('list', '-m').strip()}/internal/cli.release=v{self.metadata.version}"
        go("build", "-overlay", str(scratch / "overlay.json"), "-trimpath", "-tags", "urfave_cli_no_docs",
           "-ldflags", f"-s -w -X {release}", "-o", str(scratch / name), ".", CGO_ENABLED="0")
        build_data["force_include"][str(scratch / name)] = f"ca_sandbox/bin/{name}"
        build_data["pure_python"], build_data["tag"] = False, f"py3-none-{TAGS[f'{system}/{arch}']}"
