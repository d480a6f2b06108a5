"""The main job at full size: Django 5.2.1's 2,818 Python files, through the real Gemini CLI."""

import re

import pytest

from gemini_wrapper.project.secret_values import PLACEHOLDER
from tests.harness import DJANGO, copy_python_files, on_stdio, write
from tests.standin.google_accounts import Overloaded, Tier1, limited
from tests.tasks.test_across_files import audits

AUDIT = {"path": ".", "pattern": "**/*.py", "focus": "security"}
FLAW = r"mark_safe\(|pickle\.loads\(|cursor\.execute\("


@pytest.fixture
def sources(api, project, installed, gemini_cli):
    api.model.flaw = FLAW
    copy_python_files(installed(DJANGO), project)
    return {file.relative_to(project).as_posix(): file.read_text() for file in project.rglob("*.py")}


async def test_a_full_audit_sends_everything_once_locates_every_finding_and_is_paid_for_once(api, project, sources):
    async with on_stdio(project) as tools:
        reply = await tools.finish(await tools.analyze(**AUDIT))
        found = [each for each in (await tools.whole(reply))["findings"] if "source" not in each]
        assert (reply["status"], reply["input"]["sent"], reply["validation"]["rejected"]) == ("complete", 2_818, 0)

        sent = [item for prompt in audits(api) for item in prompt.files.items()]
        assert sorted(path for path, _ in sent) == sorted(sources)
        for path, text in sent:
            original = sources[path].removesuffix("\n")
            unmasked = ".+".join(map(re.escape, PLACEHOLDER.split(text))) if PLACEHOLDER.search(text) else None
            assert re.fullmatch(unmasked, sources[path]) if unmasked else text.removesuffix("\n") == original, path

        # The stand-in puts the true line in the title. Code that occurs twice in a file is given with both lines.
        lines = {(each["path"], line) for each in found for line in (each["line"], *each.get("also_at", ()))}
        truth = {
            (p, n) for p, text in sources.items() for n, line in enumerate(text.split("\n"), 1) if re.search(FLAW, line)
        }
        assert not [each for each in found if int(each["title"][1:]) not in (each["line"], *each.get("also_at", ()))]
        assert lines >= truth and len(found) == len(truth) > 500

        api.model.sloppy = False
        clean = await tools.finish(await tools.analyze(**AUDIT, fresh=True))
        assert reply["usage"]["input_tokens"] <= 1.2 * clean["usage"]["input_tokens"]
        assert clean["usage"]["input_tokens"] * 4 <= 1.37 * sum(len(text.encode()) for text in sources.values())

        api.calls.clear()
        assert (await tools.analyze(**AUDIT))["result"] == clean["result"] and not api.calls
        edited = "django/db/models/query.py"
        longer = sources[edited].replace("def none(self):", "def none(self, why=None):") + "mark_safe(text)\n" * 2_000
        write(project, {edited: longer, "extras/new.py": "mark_safe(text)\n"})
        again = await tools.finish(await tools.analyze(**AUDIT))
        assert again["usage"]["input_tokens"] <= 0.08 * clean["usage"]["input_tokens"]
        assert sum(".none()" in "".join(each.files.values()) and "why=None" in each.text for each in audits(api)) > 5


async def test_under_a_quarter_of_a_million_tokens_a_minute_few_calls_are_refused(api, project, sources):
    api.account = limited(250_000, minute=0.6)
    async with on_stdio(project) as tools:
        reply = await tools.finish(await tools.analyze(**AUDIT | {"path": "django"}))

    assert reply["status"] == "complete" and reply["input"]["shards"] > 15
    assert sum(call.status == 429 for call in api.calls) <= 12


async def test_the_django_folder_is_audited_on_tier_1_through_spells_of_overload(
    api, installed, backend, tmp_path, monkeypatch
):
    monkeypatch.setenv("SCW_SESSION_DIR", str(tmp_path / "reports"))
    api.account = Overloaded(Tier1(minute=0.4), seconds=0.5, calls=40)
    async with on_stdio(installed(DJANGO)) as tools:
        reply = await tools.finish(await tools.analyze(path="django"))

    assert (reply["status"], reply["input"]["unread"]) == ("complete", 0) and 503 in {call.status for call in api.calls}
