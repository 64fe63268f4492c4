"""Bytecode for the bundle. Lambda's code folder is read-only, so without it every cold start compiles every import."""

import subprocess
from pathlib import Path


def compile_folder(folder: Path, interpreter: Path) -> None:
    """Compile a folder to bytecode that is the same wherever and whenever the folder was made."""
    # A zip does not keep the source's time, which the default kind of bytecode is checked against.
    options = ["-qq", "--invalidation-mode", "unchecked-hash", "-s", str(folder), "-p", "/var/task"]
    # A file that does not compile is left as source: it may be one that is never imported.
    subprocess.run([interpreter, "-I", "-m", "compileall", *options, folder], capture_output=True, check=False)
