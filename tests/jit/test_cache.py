import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from shading import shader

import batchshade as bs
from batchshade.jit import cache
from batchshade.jit.compile import helpers, kernel
from batchshade.jit.launch import job

needs_permissions = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX permissions")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHSHADE_CACHE", str(tmp_path))
    return tmp_path / "kernels"


def tripled():
    return shader("out = 3 * u;").shade(bs.Batch(u=[1.0, 2.0]), engine="jit")["out"].tolist()


def test_a_cached_kernel_is_not_generated_again(folder, monkeypatch):
    assert tripled() == [3, 6]
    monkeypatch.delattr(helpers, "submit")
    monkeypatch.delattr(kernel, "prepare")
    assert tripled() == [3, 6]


@needs_permissions
def test_the_folder_is_private(folder):
    tripled()
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.cpu_only
def test_auto_takes_a_cached_kernel_before_interpreting_any_of_a_large_batch(folder, monkeypatch):
    source, batch = 'out = noise("perlin", P * u);', bs.Batch.grid(1024, 1024)
    expected = shader(source).shade(batch, engine="jit")["out"]
    monkeypatch.delattr(job, "Interpreter")
    assert (shader(source).shade(batch)["out"] == expected).all()


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + b"x" + data[100:]]
)
def test_a_damaged_file_is_replaced(folder, damage):
    tripled()
    for file in list(folder.iterdir()):
        whole = file.read_bytes()
        file.write_bytes(damage(whole))
        assert tripled() == [3, 6] and len(file.read_bytes()) == len(whole) and cache.read(file.name)


def test_a_cached_kernel_reports_the_lines_and_asks_the_services_of_the_shader_that_uses_it(folder):
    def log(blank_lines, function):
        source = shader("\n" * blank_lines + f'string s = u > 1 ? "12" : "3"; error("%d", {function}(s));')
        return [(entry.location.line, entry.text) for entry in source.shade(bs.Batch(u=[1, 2]), engine="jit").log]

    assert log(0, "strlen") == [(3, "1"), (3, "2")]
    files = set(folder.iterdir())
    assert log(2, "stoi") == [(5, "3"), (5, "12")]
    assert set(folder.iterdir()) == files


@needs_permissions
def test_a_folder_that_others_can_write_to_is_not_used(folder):
    folder.mkdir()
    folder.chmod(0o777)
    assert tripled() == [3, 6] and not list(folder.iterdir())


def test_concurrent_writers_never_show_half_a_file(folder):
    def write_and_read(number):
        cache.write("key", bytes([number]) * 100_000)
        return len(set(cache.read("key")))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(40))) == {1}


def test_the_files_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    for age, key in enumerate("ab"):
        cache.write(key, bytes(1000))
        os.utime(folder / key, (age, age))
    cache.read("a")
    cache.write("c", bytes(1000))
    assert sorted(file.name for file in folder.iterdir()) == ["a", "c"]


@pytest.mark.skipif(sys.platform != "linux", reason="it arranges the address space as Linux hands it out")
def test_a_kernel_loads_where_free_memory_is_gigabytes_apart():
    program = """
import mmap, batchshade as bs
table = ", ".join(map(str, range(20_000)))
big = bs.compile(f"shader big(output float x = 0) {{ float a[20000] = {{ {table} }}; x = a[int(u)]; }}")
big.shade(bs.Batch(u=[1, 2]), engine="jit")
# Leave gaps that fit the code but not the table, and put a long stretch between them and any that is larger.
near = [mmap.mmap(-1, 1 << 15) for _ in range(10_000)]
far = [mmap.mmap(-1, 1 << 33, mmap.MAP_PRIVATE, 0), *(mmap.mmap(-1, 1 << 15) for _ in range(1000))]
del near[::2]
print(big.shade(bs.Batch(u=[5.0, 19_999.0]), engine="jit")["x"].tolist())
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stdout.strip() == b"[5.0, 19999.0]"
