import re
import shlex
from pathlib import Path

from batchshade.cli import main


def test_the_manuals_example_prints_what_it_says(workshop, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    monkeypatch.chdir(workshop.folder)
    Path("tiles.osl").write_text(blocks["osl"])
    Path("renderer.c").write_text(blocks["c"])
    export, link, run = map(shlex.split, blocks["sh"].splitlines())
    assert main(export[1:]) == 0
    workshop.command(*link)
    assert workshop.command(*run).decode() == blocks["text"]
