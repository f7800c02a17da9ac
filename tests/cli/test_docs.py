"""Every link in the README and under docs/ resolves, and so does every page that the code names."""

import re

from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Listed, since a copy without .git cannot tell its sources from what was built or run in it.
FOLDERS = [".ci", "analysis", "apps", "cmake", "examples", "jobs", "lib", "scripts", "solvers"]
FILES = ["CMakeLists.txt", "environment.yml", "pyproject.toml", "run"]
BINARY = {".h5", ".npz", ".pt", ".pyc"}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """Those of its headings, as GitHub makes them."""
    found = set()
    for heading in re.findall(r"^#+ +(.*)", prose(page), re.MULTILINE):
        stem = re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
        anchor, repeats = stem, 0
        while anchor in found:
            repeats += 1
            anchor = f"{stem}-{repeats}"
        found.add(anchor)
    return found


def relative_links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def resolves(link, folder, page=None):
    name, _, anchor = link.partition("#")
    target = folder / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def sources():
    paths = [path for folder in [*FOLDERS, "tests"] for path in (ROOT / folder).rglob("*")]
    paths += [ROOT / name for name in FILES]
    return [path for path in paths if path.suffix not in BINARY and path.is_file()]


def test_every_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES for link in relative_links(page)]
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page, link in links
        if not resolves(link, page.parent, page)
    ]
    assert links and not broken, "\n".join(broken)


def test_every_page_that_a_source_names_exists():
    named = [
        (source, link)
        for source in sources()
        for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", source.read_text(errors="ignore"))
    ]
    broken = [
        f"{source.relative_to(ROOT)}: {link}" for source, link in named if not resolves(link, ROOT)
    ]
    assert named and not broken, "\n".join(broken)
