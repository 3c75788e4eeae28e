import re
from pathlib import Path

import pytest

import batchshade as bs
from batchshade.stdlib import OPS

ROOT = Path(__file__).parents[1]


def run_examples(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {"__name__": "example"})


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/python.md", "docs/uniformity.md", "docs/glue.md", "docs/renderer.md", "docs/textures.md"],
)
def test_the_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    run_examples(page)


def test_a_shader_can_call_the_operation_that_the_architecture_page_adds(engine):
    try:
        run_examples("docs/architecture.md")
        shader = bs.compile("shader s(output float x = 0) { x = rectify(u); }")
        assert shader.shade(bs.Batch(u=[-1, 2]), engine=engine)["x"].tolist() == [0, 2]
    finally:
        OPS.pop("rectify", None)


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", page.read_text())
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page,
                    anchor,
                )
