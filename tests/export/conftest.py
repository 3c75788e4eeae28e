import subprocess

import numpy as np
import pytest

from batchshade.export import export

STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic", "-Wno-misleading-indentation")


class Workshop:
    """A folder in which C programs are linked with exported groups, and run."""

    def __init__(self, folder):
        self.folder = folder

    def export(self, group, **options):
        exported = export(group, name="test", **options)
        (self.folder / "test.o").write_bytes(exported.code)
        (self.folder / "test.h").write_text(exported.header)

    def give(self, **arrays):
        """Each array becomes a C array of that name, as bytes."""
        with (self.folder / "given.h").open("a") as file:
            for name, array in arrays.items():
                words = np.frombuffer(array.tobytes() + b"\0" * (-array.nbytes % 4), np.uint32)
                file.write(f"static const uint32_t {name}[] = {{{','.join(map(str, words))}}};\n")

    def run(self, body, before="", compiler=("cc", "-std=c99")):
        """What `main` writes. It starts with the default `args` and an empty `memory`."""
        self.give()
        start = "test_args args = test_defaults(); bs_memory memory; memset(&memory, 0, sizeof memory);"
        main = f"int main(void) {{\n{start}\n{body}\nbs_free(&memory);\n}}\n"
        source = f'#include "test.h"\n#include "given.h"\n{before}\n{main}'
        (self.folder / "main.c").write_text(source)
        self.command(*compiler, *STRICT, "main.c", "test.o", "-lm", "-o", "main")
        return self.command("./main")

    def command(self, *words):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout


@pytest.fixture
def workshop(tmp_path):
    return Workshop(tmp_path)
