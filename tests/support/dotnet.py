"""Builds the C# programs in tests/programs/dotnet with the SDK's compiler alone."""

import json
import os
import subprocess

from support import PROGRAMS, missing, need_conda

RUNTIME = "Microsoft.NETCore.App"
WEB = "Microsoft.AspNetCore.App"


def build_dotnet(name, folder, frameworks=(RUNTIME,)):
    """The command that runs the program NAME.cs, which is built into `folder`."""
    root = need_conda("dotnet") / "lib" / "dotnet"
    for framework in frameworks:
        if not (root / "shared" / framework).exists():
            missing(framework)
    program = folder / f"{name}.dll"
    references = [f"-r:{path}" for framework in frameworks
                  for path in root.glob(f"packs/{framework}.Ref/*/ref/*/*.dll")]
    done = subprocess.run(
        [root / "dotnet", max(root.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo", "-optimize",
         "-unsafe", "-nowarn:649", f"-out:{program}", *references,
         PROGRAMS / "dotnet" / f"{name}.cs"],
        capture_output=True, text=True,
        env={**os.environ, "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_TieredPGO": "0",
             "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"})
    assert done.returncode == 0, f"{name}.cs does not build:\n{done.stdout}{done.stderr}"
    settings = program.with_suffix(".runtimeconfig.json")
    settings.write_text(json.dumps({"runtimeOptions": {
        "frameworks": [{"name": framework, "version": "10.0.0"} for framework in frameworks],
        "configProperties": {"System.Globalization.Invariant": True}}}))
    for path in (program, settings):
        path.chmod(0o644)
    return root / "dotnet", program
