"""The manual is complete, and its examples run. Blocks marked `console` need a browser, a download or a cluster."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

from pixkin.cli import commands

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", commands.commands)
def test_every_command_and_option_is_documented(name):
    common, *sections = (ROOT / "docs" / "commands.md").read_text().split("\n## ")
    (own,) = (section for section in sections if section.startswith(f"{name}\n"))
    for parameter in commands.commands[name].params:
        spellings = [each for each in parameter.opts if each.startswith("-")]
        assert not spellings or any(re.search(rf"`{each}\b", common + own) for each in spellings), spellings


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name)
def test_examples_run(page, samples, tmp_path):
    """~/Pictures holds the demo's pictures, and is indexed already."""
    shutil.copytree(samples, tmp_path / "Pictures")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"HOME": str(tmp_path), "PATH": path}, "capture_output": True}
    shell = "".join(["pixkin index ~/Pictures\n", *blocks(page, "sh")])
    for command in (["bash", "-ec", shell], [sys.executable, "-c", "\n".join(blocks(page, "python"))]):
        result = subprocess.run(command, stdin=subprocess.DEVNULL, **options)
        assert result.returncode == 0, result.stderr.decode()[-2000:]
