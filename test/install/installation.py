"""Installs a build, and checks the files that it leaves."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from commands import dynamic_entries, output

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Installation:
    prefix: Path
    libdir: Path

    @property
    def has_shared(self):
        return (self.libdir / "libtapegrad.so").exists()

    @property
    def has_mpi(self):
        return (self.libdir / "libtapegrad-mpi.a").exists()

    @property
    def search_path(self):
        return f"{self.libdir / 'pkgconfig'}:{os.environ.get('PKG_CONFIG_PATH', '')}"

    def pkg_config(self, *arguments):
        return shlex.split(output("pkg-config", *arguments, env={"PKG_CONFIG_PATH": self.search_path}))


def install(build, scratch):
    """Installs somewhere other than the configured prefix, so that no absolute path in a package file can work."""
    output("meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", scratch / "staged")
    header = next((scratch / "staged").rglob("include/tapegrad/tapegrad.hpp"))
    prefix = header.parents[2].rename(scratch / "prefix")
    return Installation(prefix, next(prefix.rglob("tapegrad.pc")).parents[1])


def contents(folder):
    """The bytes of each file under a folder, by its relative path."""
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def differences(first, second):
    """The files that two results of `contents` do not have alike."""
    return sorted(str(name) for name in first.keys() | second.keys() if first.get(name) != second.get(name))


def header_faults(installation):
    if different := differences(contents(installation.prefix / "include"), contents(ROOT / "include")):
        yield f"The installed headers differ from include/ in {different}"


def version_faults(installation, version):
    packages = ["tapegrad", "tapegrad-mpi"] if installation.has_mpi else ["tapegrad"]
    for package in packages:
        if (found := installation.pkg_config("--modversion", package)) != [version]:
            yield f"{package}.pc has version {found} instead of {version}"
    for package in packages if installation.has_shared else []:
        name = f"lib{package}.so"
        soname, file = f"{name}.{version.rpartition('.')[0]}", installation.libdir / f"{name}.{version}"
        if (found := dynamic_entries(file, "SONAME")) != [soname]:
            yield f"{file.name} has the soname {found} instead of {soname}"
        for link in (name, soname):
            if (installation.libdir / link).resolve() != file.resolve():
                yield f"{link} does not lead to {file.name}"
    if version not in (printed := output(installation.prefix / "bin/tapegrad", "--version")):
        yield f"The command gives its version as {printed!r} instead of {version}"


def path_faults(installation, folders):
    """No file may name one of the folders that it was built from, but for the dependencies that scripts keep there."""
    for name, content in contents(installation.prefix).items():
        for folder in folders:
            if re.search(re.escape(bytes(folder)) + rb"\b(?!/\.cache/)", content):
                yield f"{name} holds the path {folder}"


def layout_faults(installation, version, build_folders):
    yield from header_faults(installation)
    yield from version_faults(installation, version)
    yield from path_faults(installation, build_folders)
