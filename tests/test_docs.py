"""Runs every `python` block, and every `$ oddsmith` line of a `console` block, page by page."""

import re
import shlex
import shutil
import tomllib

import matplotlib.pyplot as plt
import pytest

from tests.support import EXAMPLES, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name_of
)
def test_code_blocks_run(page, cli, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        assert language in ("python", "console", "toml", "text")
        if language == "python":
            exec(compile(code, name_of(page), "exec"), namespace)
        elif language == "toml":
            tomllib.loads(code)
        elif language == "console":
            for line in re.findall(r"^\$ oddsmith (.*)", code.replace("\\\n", " "), re.MULTILINE):
                cli(*shlex.split(line, comments=True))
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
