"""The README, CONTRIBUTING.md and docs/, read with a Markdown parser."""

import re
from functools import cache, cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Page:
    def __init__(self, path):
        self.path, self.name = path, str(path.relative_to(ROOT))
        self.tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text("utf-8"))
        self.inline = [child for token in self.tokens for child in token.children or ()]
        self.spans = [token.content for token in self.inline if token.type == "code_inline"]

    def blocks(self, language):
        return [t.content for t in self.tokens if t.type == "fence" and t.info == language]

    @property
    def links(self):
        targets = (token.attrGet("href") or token.attrGet("src") for token in self.inline)
        return [target for target in targets if target and not target.startswith("https://")]

    @cached_property
    def anchors(self):
        """The id that GitHub gives each heading."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        titles = (text.content for token, text in pairs if token.type == "heading_open")
        return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}

    def rows(self, first_column):
        """Return the rows of each table that starts with this column, by their columns' names."""
        found, heads, cells = [], None, []
        for token in self.tokens:
            if token.type == "table_open":
                heads = None
            elif token.type == "tr_open":
                cells = []
            elif token.type == "inline":
                cells = [*cells, token.content]
            elif token.type == "tr_close" and heads is None:
                heads = cells
            elif token.type == "tr_close" and heads[0] == first_column:
                found.append(dict(zip(heads, cells, strict=True)))
        return found


@cache
def pages():
    paths = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return {page.name: page for page in map(Page, paths)}


def code_in(cell):
    return re.findall(r"`([^`]+)`", cell)
