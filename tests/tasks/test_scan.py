from tests.harness import package, write

FILES = {
    "src/cart.py": "import os\nfrom . import tax\n\n\nclass Cart:\n    def total(self): ...\n\n\ndef _hidden(): ...\n",
    "src/__init__.py": "",
    "web/app.ts": 'import { h } from "preact";\nexport const App = () => h("p");\n',
    "README.md": "# Shop\n",
}


async def test_without_content_no_model_and_no_key_are_needed(tools, api, project, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    write(project, FILES)
    reply = await tools.scan(path=".", include_content=False)
    result = reply["result"]

    assert (reply["status"], api.calls) == ("complete", [])
    assert result["files"][2:] == [
        {"path": "src/cart.py", "type": "python", "lines": 9, "exports": ["Cart"], "imports": ["os", "."]},
        {"path": "web/app.ts", "type": "typescript", "lines": 2, "exports": ["App"], "imports": ["preact"]},
    ]
    assert (result["total_files"], result["structure"]["folders"]) == (4, {"src": 2, "web": 1})
    assert (reply["input"]["sent"], reply["input"]["not_sent"]) == (0, 4)
    assert reply["validation"]["checks"]["format"] == reply["validation"]["checks"]["scope"] == "skipped"


async def test_every_file_gets_its_summary(tools, api, project, backend):
    write(project, FILES)
    result = (await tools.scan(path="."))["result"]

    assert {each["path"]: each["summary"] for each in result["files"]} == {
        path: f"About {path}." if text else "Empty." for path, text in FILES.items()
    }
    assert len(api.calls) == 1 and api.calls[0].model == "gemini-4-hydrogen"


async def test_files_that_the_model_passes_over_are_asked_for_again(tools, api, project):
    write(project, files := package(12))
    api.model.members["entries"] = lambda prompt: [
        {"path": path, "text": "Done."} for path in [*list(prompt.files)[:5], "ghost.py"]
    ]
    reply = await tools.scan(path=".")

    assert [len(call.prompt.files) for call in api.calls] == [12, 7, 2]
    assert [each["summary"] for each in reply["result"]["files"]] == ["Done."] * len(files)
    assert (reply["status"], reply["validation"]["rejected"]) == ("complete", 3)


async def test_a_file_that_never_gets_a_summary_is_unread(tools, api, project):
    write(project, FILES)
    api.model.members["entries"] = lambda prompt: [
        {"path": p, "text": "Done."} for p in prompt.files if p != "README.md"
    ]
    reply = await tools.scan(path=".")

    assert (reply["status"], reply["input"]["unread"]) == ("partial", 1)


async def test_max_files_and_recursive_limit_the_scan(tools, project):
    write(project, FILES)
    limited = await tools.scan(path=".", include_content=False, max_files=1)
    flat = await tools.scan(path=".", include_content=False, recursive=False)

    assert (limited["input"]["files"], limited["input"]["skipped"]) == (4, {"max_files": 3})
    assert [each["path"] for each in flat["result"]["files"]] == ["README.md"]


async def test_a_scan_can_be_asked_a_question(tools, project):
    write(project, FILES)
    scanned = await tools.scan(path=".")
    reply = await tools.resume(session_id=scanned["session_id"], message="Where is the total?")

    assert reply["result"]["answer"] == "The answer, from 4 files." and "files" not in reply["result"]
    assert len((await tools.whole(reply))["files"]) == 4
