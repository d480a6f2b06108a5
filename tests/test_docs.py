import ast
import re

from gemini_wrapper.settings import Settings, variable
from scripts import write_answer_types, write_tool_docs

DOCS = write_tool_docs.PAGE.parent


def test_the_tool_reference_is_current():
    assert write_tool_docs.PAGE.read_text() == write_tool_docs.page(), "Run scripts/write_tool_docs.py."


def test_every_setting_is_documented():
    page = (DOCS / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"| `{variable(name)}` | `{name}` |" not in page] == []


def test_the_readme_links_to_every_page_and_no_link_is_dead():
    readme = DOCS.parent / "README.md"
    links = {page: re.findall(r"\]\(([\w/.]+\.md)", page.read_text()) for page in (readme, *DOCS.glob("*.md"))}
    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} <= set(links[readme])
    assert [(page, link) for page, own in links.items() for link in own if not (page.parent / link).exists()] == []


def test_the_answer_types_are_those_of_the_schemas():
    written, wanted = (
        ast.dump(ast.parse(each)) for each in (write_answer_types.TARGET.read_text(), write_answer_types.source())
    )
    assert written == wanted, "Run scripts/write_answer_types.py."
