"""The browser function's kit: Playwright and a Chromium, which together are too large for a function's code.

It has all that they load, down to glibc, since Lambda's system is another than the one that Chromium was built for.
"""

import hashlib
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from trotline_cdk import elf
from trotline_cdk.bytecode import compile_folder
from trotline_cdk.chromium import PROGRAM, Installed
from trotline_cdk.dependencies import cache_folder, install
from trotline_cdk.errors import DeployError
from trotline_cdk.target import Target

DISK = 1024
"""The size of the browser function's disk, in MB."""
_FOR_PROFILES = 256
# The Node in 1.65 and later needs libatomic, which a machine with Chromium may lack.
PLAYWRIGHT = "playwright==1.63.0"
# Each program names it, relative to the working directory. Were the loader run with the program as its argument, it
# would be /proc/self/exe, by which Chromium finds its resources and starts itself again.
_LOADER = "lib/ld.so"
_NODE = "python/playwright/driver/node"
_FONTS = '<fontconfig><dir prefix="relative">.</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>'


def build_kit(chromium: Installed, target: Target) -> Path:
    """Return a cached archive, for `trotline.aws.kit` to unpack. An update of any file in it makes a new one."""
    interpreter = target.find_interpreter()
    sources = sorted((chromium.programs | chromium.files).items())
    versions = [(name, path.stat().st_size, path.stat().st_mtime) for name, path in sources]
    key = hashlib.sha256(repr((Path(__file__).read_bytes(), versions, interpreter is not None)).encode()).hexdigest()
    cache, kind = cache_folder("browser"), f"{target.architecture}-{target.python}"
    path = cache / f"{kind}-{key[:16]}.tar.zst"
    if path.is_file():
        return path
    with TemporaryDirectory(dir=cache) as scratch:
        kit, packed = Path(scratch, "kit"), Path(scratch, "packed")
        kit.mkdir()
        install([PLAYWRIGHT], [], target, kit / "python")
        (kit / "constraints.txt").unlink()
        if interpreter:
            compile_folder(kit / "python", interpreter)
        # Moved away and not changed in place, since it may be a hard link into uv's cache.
        _add_programs(kit, chromium, node=(kit / _NODE).rename(Path(scratch, "node")))
        megabytes = sum(each.stat().st_size for each in kit.rglob("*")) >> 20
        if megabytes > DISK - _FOR_PROFILES:
            raise DeployError(
                f"with {chromium.programs[PROGRAM]}, the browser takes {megabytes} MB, and its function "
                f"has room for {DISK - _FOR_PROFILES}: install Debian's chromium-headless-shell"
            )
        compressor = zstandard.ZstdCompressor(level=3, threads=-1)
        with (
            zstandard.open(packed, "wb", cctx=compressor) as stream,
            tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive,
        ):
            archive.add(kit, ".", filter=_anonymous)
        packed.rename(path)
    for outdated in set(cache.glob(f"{kind}-*.tar.zst")) - {path}:  # Chromium is updated most weeks
        outdated.unlink(missing_ok=True)
    return path


def _add_programs(kit: Path, chromium: Installed, node: Path) -> None:
    files = {f"lib/{name}": path for name, path in elf.libraries_of([node]).items()} | chromium.files
    for name, path in (files | {_LOADER: elf.loader_of(chromium.programs[PROGRAM])}).items():
        (kit / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, kit / name)
    for name, path in (chromium.programs | {_NODE: node}).items():
        elf.copy_with_loader(path, kit / name, _LOADER)
    (kit / "fonts/fonts.conf").write_text(_FONTS)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Return a tar member without its time and owner.

    The archive is then the same on every machine with the same packages, so the asset is uploaded once.
    """
    return member.replace(mtime=0, mode=0o755, uid=0, gid=0, uname="", gname="", deep=False)
