"""Whatever happens to a kernel's files in the cache, it is compiled again and gives its result."""

import importlib.util
import sys

import pytest

SOURCE = """
from workbench.compute.jit import kernel

@kernel
def shifted(x):
    return x + 0x11223344
"""

DAMAGES = {
    "emptied": lambda content: b"",
    "cut in half": lambda content: content[: len(content) // 2],
    "last byte lost": lambda content: content[:-1],
    "garbage": lambda content: bytes(reversed(content)),
    "zeroed": lambda content: bytes(len(content)),
}


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Imports the kernel anew, as another process would."""
    monkeypatch.setattr("workbench.compute.jit.user_cache_path", lambda name: tmp_path / "cache")
    (tmp_path / "tiny.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("tiny", tmp_path / "tiny.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "tiny", module)
        spec.loader.exec_module(module)
        return module.shifted

    return load


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_file_is_rebuilt(suffix, damage, fresh_kernel, tmp_path):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert fresh_kernel()(1) == 0x11223345
    cached = fresh_kernel()
    assert cached(1) == 0x11223345
    assert cached.stats.cache_hits


def test_altered_machine_code_is_not_run(fresh_kernel, tmp_path):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob("*.nbc")
    content = file.read_bytes()
    file.write_bytes(content.replace(b"\x44\x33\x22\x11", b"\x00\x33\x22\x11"))
    if file.read_bytes() == content:
        pytest.skip("this processor does not hold the constant as four bytes")
    assert fresh_kernel()(1) == 0x11223345


def test_another_signatures_code_is_not_run(fresh_kernel, tmp_path):
    kernel = fresh_kernel()
    kernel(1)
    kernel(0.5)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert fresh_kernel()(0.5) == 0x11223344 + 0.5
