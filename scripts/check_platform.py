"""Say at once if the pinned dependencies have no wheels for this machine. An old Python 3 must parse this."""

import platform
import sys

SUPPORTED = (
    "lotfit supports Python 3.11 to 3.14, on Linux with glibc 2.28 or newer (x86-64 or ARM64), "
    "and on macOS 14 or newer with Apple silicon."
)
# By system: its processors, and the oldest version of glibc or of macOS.
_SYSTEMS = {"Linux": (("x86_64", "aarch64"), (2, 28)), "Darwin": (("arm64",), (14,))}


def problem(python: tuple, system: str, machine: str, version: str) -> str:
    """Return what is wrong and what to do, or nothing. `version` is that of glibc or of macOS."""
    if not (3, 11) <= python <= (3, 14):
        return f"This is Python {python[0]}.{python[1]}. Name another, as in: make PYTHON=python3.13"
    if (system, machine) == ("Darwin", "x86_64"):
        return "This is an Intel Mac, or a Python built for one. Numba has no wheels for those."
    machines, oldest = _SYSTEMS.get(system, ((), ()))
    if machine not in machines:
        return f"This is {system} on {machine}. On Windows, use WSL."
    if tuple(int(part) for part in version.split(".") if part.isdigit()) < oldest:
        return f"This machine has {'macOS' if system == 'Darwin' else 'glibc'} {version or 'missing'}."
    return ""


if __name__ == "__main__":
    libc, libc_version = platform.libc_ver()
    version = platform.mac_ver()[0] or (libc_version if libc == "glibc" else "")
    found = problem(sys.version_info[:2], platform.system(), platform.machine(), version)
    sys.exit(f"{SUPPORTED}\n{found}" if found else 0)
