"""Runs the README's commands and the tests as on another platform, from x86-64 Linux with the project installed.

no-fma    kernels for x86 without FMA, and the README's first command on an emulated Nehalem
arm       Linux on Arm, under qemu-user
windows   Windows on x86-64, under Wine

Other arguments go to pytest. If they name tests, only those are run, and no commands.
Emulators come from Debian's packages, and Python for Arm and Windows through micromamba.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import platformdirs

ROOT = Path(__file__).resolve().parent.parent
LOCK = ROOT / "requirements.lock"
VERSION = "{}.{}".format(*sys.version_info)
TESTS = [f"tests/{name}" for name in ("engines", "stdlib", "api", "lanes", "jit", "runtime", "textures")]
TESTS += ["tests/render/test_compiled.py"]
QUICK_TESTS = ["tests/lanes", "tests/stdlib/test_transcendentals.py"]
SHADERS = [ROOT / "scenes" / "shaders" / f"{name}.osl" for name in ("starball", "parquet", "granite")]
# The command line cannot write closures, which are all that starball has.
SAVE_VALUES = """
import sys, numpy as np, batchshade as bs
P = np.random.default_rng(0).random((4096, 3)) * 2 - 1
batch, values = bs.Batch(P=P, N=P, I=(0, 0, -1), u=P[:, 0], v=P[:, 1]), {}
for number, path in enumerate(sys.argv[1:]):
    result = bs.load(path).shade(batch, engine="jit")
    values |= {f"{number} {each.name}": result[each.name] for each in result.outputs if each.type.base != "closure"}
    for name, table in result["Ci"].items():
        values |= {f"{number} {name} points": table.point, f"{number} {name} weights": table.weight}
np.savez("values.npz", **values)
"""


@dataclass
class Platform:
    name: str
    python: list = field(default_factory=lambda: [sys.executable])
    environment: dict = field(default_factory=lambda: {"PYTHONPATH": str(ROOT)})

    def run(self, *arguments, cwd):
        ours = ("PYTHON", "BATCHSHADE_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        # With -P, tests import the installed project and not the checkout.
        call(*self.python, "-P", *arguments, cwd=cwd, env=inherited | self.environment)


def call(*command, **options):
    """Its output is relayed, since Python under Wine cannot start with a file as a standard stream."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, bufsize=0, **pipes, **options) as process:
        process.stdin.close()
        while output := process.stdout.read(1 << 16):
            os.write(1, output)
    if process.returncode:
        sys.exit(f"status {process.returncode} from {shlex.join(map(str, command))}")


def need(*packages):
    status = subprocess.run(["dpkg-query", "-Wf", "${db:Status-Status}\n", *packages], capture_output=True, text=True)
    if status.stdout.split() == ["installed"] * len(packages):
        return
    if os.geteuid():
        sys.exit(f"first install these packages: {' '.join(packages)}")
    call("apt-get", "update", "-qq")
    unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    call("apt-get", "install", "-qq", "--no-install-recommends", *packages, env=unattended)


def install(prefix, conda_platform, site, wheel_tags):
    """Python and the dependencies are kept until the lock file changes. The project is installed each time."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    pip += ["--target", prefix / site, "--only-binary=:all:", *(f"--platform={tag}" for tag in wheel_tags)]
    stamp, locked = prefix / LOCK.name, f"# Python {VERSION}\n{LOCK.read_text()}"
    if not stamp.exists() or stamp.read_text() != locked:
        shutil.rmtree(prefix, ignore_errors=True)
        create = ["micromamba", "create", "-qy", "-p", prefix, "--platform", conda_platform, "-c", "conda-forge"]
        call(*create, f"python={VERSION}", *["libstdcxx"] * conda_platform.startswith("linux"))
        if (prefix / "Lib").exists():  # micromamba puts pip in "lib", which Windows takes for the same folder
            shutil.rmtree(prefix / "lib", ignore_errors=True)
        # pip reads markers as for this machine, so it would leave out what only Windows needs.
        for_windows = re.findall(r"(\S+) ; sys_platform == 'win32'", locked)
        call(*pip, "--upgrade", "-c", LOCK, ROOT, "pytest-xdist", "psutil", *for_windows)
        stamp.write_text(locked)
    call(*pip, "--upgrade", "--no-deps", ROOT)


def emulated(name, wrapper, emulator, python, environment):
    """The wrapper becomes `sys.executable`, so that child processes are emulated too."""
    need("qemu-user-static")
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(emulator)} -0 "$0" {shlex.quote(str(python))} "$@"\n')
    wrapper.chmod(0o755)
    return Platform(name, [wrapper], environment)


def no_fma(folder, args):
    for level in ["x86-64-v2"] if args.quick else ["x86-64-v2", "x86-64"]:
        check(Platform(level, environment={"PYTHONPATH": str(ROOT), "BATCHSHADE_CPU": level}), folder, args)
    if not args.quick and not args.named_tests:
        environment = {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path[1:]]), "PYTHONHOME": sys.base_prefix}
        emulator = ["qemu-x86_64-static", "-cpu", "Nehalem"]
        nehalem = emulated("Nehalem", folder / "python", emulator, sys.executable, environment)
        run_commands(nehalem, folder, readme_commands()[:1])


def arm(folder, args):
    need("libc6-arm64-cross")
    files = subprocess.check_output(["dpkg-query", "-L", "libc6-arm64-cross"], text=True).split()
    libraries = next(Path(file).parent.parent for file in files if file.endswith("/ld-linux-aarch64.so.1"))
    tags = ["manylinux2014_aarch64", *(f"manylinux_2_{minor}_aarch64" for minor in range(17, 37))]
    install(prefix := folder / "python", "linux-aarch64", f"lib/python{VERSION}/site-packages", tags)
    emulator = ["qemu-aarch64-static", "-cpu", "neoverse-n1", "-L", str(libraries)]
    check(emulated("Arm", prefix / "bin" / "emulated-python", emulator, prefix / "bin" / "python", {}), folder, args)


def windows(folder, args):
    need("wine", "wine64")
    install(prefix := folder / "python", "win-64", "Lib/site-packages", ["win_amd64"])
    os.environ.update(WINEPREFIX=str(folder / "wine"), WINEDEBUG="-all,err+all", WINEDLLOVERRIDES="mscoree,mshtml=")
    try:
        # Wine's services start here, and would otherwise hold the pipe of each command for seconds after it.
        (folder / "wine").mkdir(exist_ok=True)
        for command in ["wineserver", "--persistent"], ["wine", "wineboot"]:
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        # Wine's own C library lacks functions that NumPy calls.
        overrides = {"WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml="}
        check(Platform("Windows", ["wine", prefix / "python.exe"], overrides), folder, args)
    finally:
        subprocess.run(["wineserver", "--kill"], check=False)  # only that of this prefix


def readme_commands():
    found = re.findall(r"\bbatchshade (\w+ scenes/.*)", (ROOT / "README.md").read_text())
    commands = [[ROOT / word if word.startswith("scenes/") else word for word in line.split()] for line in found]
    assert [command[0] for command in commands] == ["shade", "bake", "render"], "the README's commands have changed"
    return commands


def run_commands(platform, folder, commands):
    """Gives the folder of what they wrote. They start with no kernels in their cache."""
    shutil.rmtree(results := folder / "results" / platform.name, ignore_errors=True)
    results.mkdir(parents=True)
    platform.environment["BATCHSHADE_CACHE"] = str(results / "cache")
    for command in commands:
        print(f"{platform.name}: batchshade", *command, flush=True)
        platform.run("-m", "batchshade", *command, cwd=results)
    return results


def values_on(platform, folder, commands):
    results = run_commands(platform, folder, commands)
    platform.run("-c", SAVE_VALUES, *SHADERS, cwd=results)
    return dict(np.load(results / "values.npz"))


def check(platform, folder, args):
    if not args.named_tests:
        shades = [["shade", "--engine", "jit", "-g", "64", "64", shader] for shader in SHADERS]
        values = values_on(platform, folder, readme_commands()[:1] if args.quick else readme_commands() + shades)
        native = values_on(Platform("native"), folder, [])
        assert values.keys() == native.keys()
        for name, expected in native.items():
            np.testing.assert_array_equal(values[name], expected, err_msg=name)
        print(f"{platform.name}: {len(native)} arrays equal the native ones", flush=True)
    tests = [] if args.named_tests else QUICK_TESTS if args.quick else TESTS
    platform.run("-m", "pytest", "-q", "-o", f"cache_dir={folder / 'pytest'}", *tests, *args.for_pytest, cwd=ROOT)


def main():
    platforms = {"no-fma": no_fma, "arm": arm, "windows": windows}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("platform", choices=platforms)
    parser.add_argument("--quick", action="store_true", help="one command and few tests, and keep no pictures")
    default = platformdirs.user_cache_path("batchshade-platforms")
    parser.add_argument("--folder", type=Path, default=default, help="for set-ups and pictures (default %(default)s)")
    args, args.for_pytest = parser.parse_known_args()
    args.named_tests = any(argument.startswith("tests") for argument in args.for_pytest)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        is_kept = not args.quick or args.platform != "no-fma"
        (folder := args.folder.resolve() / args.platform if is_kept else Path(scratch)).mkdir(
            parents=True, exist_ok=True
        )
        platforms[args.platform](folder, args)
    print(f"{args.platform} passed in {time.monotonic() - start:.0f} s" + f"; see {folder / 'results'}" * is_kept)


if __name__ == "__main__":
    main()
