import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["language.md", "rsl.md", "python-shaders.md", "formats.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples
    script = tmp_path / "examples.py"  # a Python shader needs its source
    script.write_text("\n".join(examples))
    monkeypatch.chdir(ROOT)
    runpy.run_path(str(script))
