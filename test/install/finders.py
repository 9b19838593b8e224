"""Builds the users' projects under projects/ against an installation, with each build system."""

import os
import shlex
import shutil
from pathlib import Path

from commands import compiler, is_usable, output

HERE = Path(__file__).resolve().parent
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror"]
LANGUAGES = ["cpp", "c", "fortran"] if is_usable(compiler("FC", "gfortran")) else ["cpp", "c"]


def copy_project(language, destination):
    shutil.copytree(HERE / "projects" / language, destination)
    if language == "cpp":
        for name in ("update_order.cpp", "data_parallel.cpp"):
            shutil.copy(HERE / "programs" / name, destination)
    return destination


def static_flags(installation, package):
    """The linker prefers a shared library to an archive beside it, unless the archive is named."""
    flags = installation.pkg_config("--static", "--libs", package)
    return [f"-l:lib{flag[2:]}.a" if flag.startswith("-ltapegrad") else flag for flag in flags]


def build_program(installation, command, sources, folder, package="tapegrad"):
    """Compiles once, and links `folder`/NAME and `folder`/NAME_static, which are named for the last source."""
    output(*command, *installation.pkg_config("--cflags", package), "-c", *sources, cwd=folder)
    objects, name = [f"{source.stem}.o" for source in sources], sources[-1].stem
    flags = [*installation.pkg_config("--libs", package), f"-Wl,-rpath,{installation.libdir}"]
    link = [*command, *shlex.split(os.environ.get("LDFLAGS", "")), *objects]
    output(*link, *flags, "-o", name, cwd=folder)
    output(*link, *static_flags(installation, package), "-o", f"{name}_static", cwd=folder)


def cpp_command():
    return [*compiler("CXX", "c++"), "-std=c++20", *STRICT]


def build_with_pkg_config(installation, project, build):
    build.mkdir()
    if project.name == "c":
        build_program(installation, [*compiler("CC", "cc"), "-std=c99", *STRICT], [project / "c_jacobian.c"], build)
    elif project.name == "fortran":
        module = Path(*installation.pkg_config("--variable=includedir", "tapegrad")) / "tapegrad/tapegrad.f90"
        build_program(installation, compiler("FC", "gfortran"), [module, project / "fortran_jacobian.f90"], build)
    else:
        build_program(installation, cpp_command(), [project / "update_order.cpp"], build)
        if installation.has_mpi:
            build_program(installation, cpp_command(), [project / "data_parallel.cpp"], build, "tapegrad-mpi")
        flags = [*installation.pkg_config("--cflags", "tapegrad"), *static_flags(installation, "tapegrad")]
        output(*cpp_command(), "-shared", "-fPIC", project / "plugin.cpp", *flags, "-o", build / "libplugin.so")


def build_with_cmake(installation, project, build):
    output("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={installation.prefix}", "-S", project, "-B", build)
    output("ninja", "-C", build, "-j1")


def build_with_meson(installation, project, build):
    output("meson", "setup", build, project, env={"PKG_CONFIG_PATH": installation.search_path})
    output("ninja", "-C", build, "-j1")


FINDERS = {"pkg-config": build_with_pkg_config, "cmake": build_with_cmake, "meson": build_with_meson}


def build_projects(installation, finder, scratch):
    """Returns the build folder of each language's project."""
    builds = {}
    for language in LANGUAGES:
        project = copy_project(language, scratch / finder / language)
        builds[language] = project / "build"
        FINDERS[finder](installation, project, builds[language])
    return builds
