"""This machine's Chromium, and every file that it needs to run on another."""

import sys
from dataclasses import dataclass
from pathlib import Path

from trotline.authoring.errors import TrotlineError
from trotline.browser import find_chromium
from trotline_cdk import elf
from trotline_cdk.errors import DeployError

PROGRAM = "chromium/chromium"
_SHELL = "chromium-headless-shell"
_ALWAYS_BESIDE = "icudtl.dat"
_RESOURCES = ("*.dat", "*.bin", "*_icd.json", "lib*GL*.so", "libvk_swiftshader.so", "libvulkan.so.1")
_OF_THE_SHELL = ("headless*.pak",)
_OF_THE_BROWSER = ("chrome*.pak", "resources.pak", "locales/en-US.pak")
_CRASH_HANDLER = "chrome_crashpad_handler"  # the whole browser does not start without it
# NSS opens these by name as it starts, so ldd does not list them.
_NSS_MODULES = ("libsoftokn3.so", "libfreebl3.so", "libfreeblpriv3.so", "libnssckbi.so")
_FONT_FOLDER = Path("/usr/share/fonts")
_FONTS = (("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"), ("LiberationSans-Regular.ttf", "LiberationSans-Bold.ttf"))


@dataclass(frozen=True)
class Installed:
    architecture: str
    programs: dict[str, Path]
    files: dict[str, Path]
    """The files that the programs need. Like `programs`, they are keyed by their path in the kit."""


def find_installed() -> Installed:
    """Return this machine's Chromium, or raise `DeployError` with the reason if there is none that can be packed."""
    if sys.platform != "linux":
        raise DeployError("this machine does not run Linux")
    try:
        program = _behind(Path(find_chromium()))
    except TrotlineError as error:
        raise DeployError(str(error)) from None
    if not (architecture := elf.architecture_of(program)):
        raise DeployError(f"{program} is for neither x86-64 nor arm64")
    folder, is_shell = program.parent, "headless" in program.name
    programs = {PROGRAM: program}
    if not is_shell and (folder / _CRASH_HANDLER).is_file():
        programs[f"chromium/{_CRASH_HANDLER}"] = folder / _CRASH_HANDLER
    patterns = (*_RESOURCES, *(_OF_THE_SHELL if is_shell else _OF_THE_BROWSER))
    files = {f"chromium/{path.relative_to(folder)}": path for pattern in patterns for path in folder.glob(pattern)}
    libraries = elf.libraries_of([*programs.values(), *filter(elf.architecture_of, files.values())])
    if not {"libnss3.so", "libc.so.6"} <= libraries.keys():
        raise DeployError(f"{program} is not built for this machine's processor and for glibc")
    nss = libraries["libnss3.so"].parent
    modules = {name: path for name in _NSS_MODULES for path in (nss / "nss" / name, nss / name) if path.is_file()}
    libraries |= modules | elf.libraries_of(modules.values())
    files |= {f"lib/{name}": path for name, path in libraries.items()}
    return Installed(architecture, programs, files | {f"fonts/{path.name}": path for path in _fonts()})


def _behind(command: Path) -> Path:
    """Return the program that a Chromium command runs.

    The command is usually a script, and the program is beside it or in a folder of its name under lib.
    """
    found = command.resolve()
    candidates = [found]
    if _is_script(found):
        name = found.name.removesuffix("-headless-shell")
        folders = (found.parent, found.parent.parent / "lib" / name, found.parent.parent / "lib64" / name)
        candidates = [folder / each for folder in folders for each in (_SHELL, name, "chrome")]
    for path in candidates:
        if path.is_file() and path.with_name(_ALWAYS_BESIDE).is_file() and not _is_script(path):
            return path
    raise DeployError(f"{command} is a snap or another launcher, with no Chromium's files beside it")


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _fonts() -> list[Path]:
    for family in _FONTS:
        if found := [path for name in family for path in sorted(_FONT_FOLDER.rglob(name))[:1]]:
            return found
    raise DeployError("there is no font for Chromium (`apt install fonts-dejavu-core`)")
