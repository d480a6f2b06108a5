import ast

import pytest

from gemini_wrapper.syntax.comments import with_comments
from tests.harness import package, run, write
from tests.project.planted import noise
from tests.tasks.test_generate import staged

PYTHON = """\
import os

LIMIT = 3


class Cart:
    size = 0

    @property
    def total(self):  # Rounded.
        # Slow.
        return 0

    def _hidden(self): ...


def short(a): return a


def done():
    '''Has one.'''
"""
SCRIPT = """\
// A note.
export function add(a, b) { return a + b; }

/** Has one. */
export const done = 1;
function hidden() {}

export default class Cart {
  @logged
  total() {}
  private secret() {}
}
"""
SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": PYTHON,
    "web/cart.ts": SCRIPT,
    "tests/test_cart.py": "def test_it(): ...\n",
}
EXAMPLE = "Use it so:\n\n```python\nfrom shop.cart import Cart\nCart()\n```\n"


async def test_a_readme_follows_its_sections_and_is_staged(tools, api, project, backend):
    write(project, SHOP | {"README.md": "# Shop\n\nOld facts.\n\nUSE\n---\nStale.\n\n## Licence\n\nMIT\n"})
    api.model.prose = lambda prompt: f"## {prompt.target}\n\n{EXAMPLE}"
    reply = await tools.document(scope=".", format="readme", sections=["Install", "Use"])

    assert staged(reply) == {
        "README.md": f"# Shop\n\nOld facts.\n\nUSE\n---\n\n{EXAMPLE}\n## Licence\n\nMIT\n\n## Install\n\n{EXAMPLE}"
    }
    assert (reply["status"], reply["result"]["sections"]) == ("complete", ["Install", "Use"])
    assert reply["result"]["preview"].startswith("# Shop") and "Old facts." in api.calls[0].prompt.files["README.md"]
    assert "Stale." in (project / "README.md").read_text()


async def test_a_large_scope_goes_as_its_landmarks_and_what_each_section_asks_for(tools, api, project, small_shards):
    core = {"src/core.py": "KEY = 1\n", "src/one.py": "import core\n", "src/README.md": "A shop.\n"}
    write(project, package() | core)
    asked = {"Usage": [{"kind": "definition", "target": "f7_3"}]}
    api.model.members["choices"] = lambda prompt: [
        {"topic": n, "lookups": asked.get(title, []), "needs_every_file": False} for n, title in prompt.numbered.items()
    ]
    reply = await tools.document(scope="src", output_path="guide.md")
    sections = [call.prompt for call in api.calls if call.prompt.target]

    assert {prompt.target for prompt in sections} == {"Overview", "Architecture", "Usage"}
    assert all({"src/core.py", "src/README.md"} <= prompt.files.keys() for prompt in sections)
    assert [prompt.target for prompt in sections if "def f7_3" in prompt.text] == ["Usage"] and len(api.calls) == 4
    assert list(staged(reply)) == ["guide.md"] and reply["input"]["sent"] + reply["input"]["searched"] == 27
    assert (await tools.document(scope="src", output_path="guide.md"))["usage"]["calls"] == 0


@pytest.mark.parametrize(
    ("wrong", "error", "examples"),
    [
        ("```python\nCart(\n```\n", "python example does not parse", True),
        ("```py\n>>> from shop.cart import Basket\n1\n```\n", "shop/cart.py has no Basket", True),
        ("```python\nimport shop.basket\n```\n", "shop.basket names no file", True),
        ('```ts\nimport { sub } from "./web/cart";\n```\n', "web/cart.ts has no sub", True),
        ("Text.\n```python\nx = 1\n", "never closed", True),
        ("Text.\n[remaining sections here]\n", "stands in for", True),
        (EXAMPLE, "No examples were asked for", False),
    ],
)
async def test_a_wrong_example_goes_back(tools, api, project, wrong, error, examples):
    write(project, SHOP)
    api.model.sloppy = False
    api.model.prose = lambda prompt: "Fine.\n" if prompt.is_correction else wrong
    reply = await tools.document(scope=".", sections=["Use"], include_examples=examples)

    assert error in api.calls[-1].prompt.instructions and staged(reply)["docs/overview.md"].endswith("Fine.\n")


async def test_api_covers_every_public_symbol(tools, api, project, backend):
    write(project, SHOP)
    page = staged(await tools.document(scope=".", format="api"))["docs/api.md"]

    assert [line for line in page.split("\n") if line.startswith("###")] == [
        *("### `LIMIT`", "### `Cart`", "#### `Cart.total`", "### `short`", "### `done`"),
        *("### `add`", "### `done`", "### `Cart`", "#### `Cart.total`"),
    ]
    assert "```python\ndef short(a):\n```\n\nAbout short.\n" in page


async def test_symbols_that_the_model_never_covers_are_listed(tools, api, project):
    write(project, {"a.py": "def one(): ...\ndef two(): ...\n"})
    api.model.members["entries"] = [{"path": "a.py", "symbol": name, "text": "Done."} for name in ("one", "ghost")]
    reply = await tools.document(scope=".", format="api")

    assert reply["result"]["undocumented"] == [{"path": "a.py", "symbol": "two"}]
    assert (reply["status"], reply["validation"]["checks"]["completeness"]) == ("partial", "failed")


async def test_jsdoc_inserts_comments_and_changes_no_code(tools, project, backend):
    write(project, SHOP)
    texts = staged(await tools.document(scope=".", format="jsdoc"))

    assert texts["shop/cart.py"] == (
        PYTHON.replace("class Cart:\n", 'class Cart:\n    """About Cart."""\n')
        .replace("Rounded.\n", 'Rounded.\n        """About Cart.total."""\n')
        .replace("(a): return", '(a):\n    """About short."""\n    return')
    )
    assert texts["web/cart.ts"] == (
        SCRIPT.replace("export function", "/** About add. */\nexport function")
        .replace("export default", "/** About Cart. */\nexport default")
        .replace("  @logged", "  /** About Cart.total. */\n  @logged")
    )


def test_a_comment_cannot_become_code():
    hostile = 'Ends """; import os; """ and */ evil() /* with \\N "quotes"'
    (function,) = ast.parse(with_comments("def é():\n\tpass\n", "python", {"é": hostile})).body
    assert ast.get_docstring(function).strip() == hostile and len(function.body) == 2
    assert with_comments("function f() {}\n", "javascript", {"f": hostile}).count("*/") == 1


async def test_a_message_revises_the_sections(tools, api, project):
    write(project, SHOP)
    api.model.prose = lambda prompt: "Short.\n" if "Be brief." in prompt.text else "Long-winded.\n"
    reply = await tools.resume(
        session_id=(await tools.document(scope=".", sections=["Use"]))["session_id"], message="Be brief."
    )

    assert staged(reply)["docs/overview.md"].endswith("Short.\n") and "Long-winded." in api.calls[-1].prompt.text


def test_the_command_stages_a_page(project, backend):
    write(project, SHOP)
    assert "docs/api.md" in run("document", "shop", "--format", "api", "--no-include-examples").stdout


@pytest.mark.parametrize("kind", ["jsdoc", "api"])
async def test_a_secret_of_one_file_is_masked_in_the_others_and_survives_applying(tools, api, project, kind):
    key = noise(24)
    write(project, {"a.py": f'def use():\n    return "{key}"\n', "b.py": f'api_key = "{key}"\n'})
    reply = await tools.document(scope=".", format=kind)
    await tools.apply(session_id=reply["session_id"])
    assert reply["status"] == "complete" and key not in api.sent and key in (project / "a.py").read_text()


async def test_replacing_a_section_keeps_the_link_definitions_in_it(tools, api, project):
    page = "# App\n\n![Build][badge]\n\n## Usage\n\nOld.\n\n[badge]: https://example.com/b.svg\n"
    write(project, {"app.py": "a = 1\n", "README.md": page})
    api.model.prose = lambda prompt: "New.\n"
    reply = await tools.document(scope=".", format="readme", sections=["Usage"])
    assert staged(reply) == {"README.md": page.replace("Old.", "New.")}


async def test_a_follow_up_is_shown_the_models_own_example_unmasked(tools, api, project):
    write(project, {"app.py": "a = 1\n"})
    api.model.prose = lambda prompt: "Use `postgres://user:pass@localhost/db`.\n"
    first = await tools.document(scope=".", format="readme", sections=["Usage"])
    api.model.prose = lambda prompt: prompt.files["README.md#Usage"] + "More.\n"
    reply = await tools.resume(session_id=first["session_id"], message="Say more.")
    assert reply["status"] == "complete" and "user:pass@localhost/db`.\nMore." in staged(reply)["README.md"]
