"""The manual's examples, wherever its pages keep them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(language, pages=PAGES):
    """The text of each fenced block in that language."""
    fenced = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [example for page in pages for example in fenced.findall(page.read_text())]


def commands(example):
    """The words of each line of a shell example."""
    lines = example.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def commands_beside(text):
    """The commands of the first shell example that holds `text`."""
    return commands(next(example for example in examples("sh") if text in example))
