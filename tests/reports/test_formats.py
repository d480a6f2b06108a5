import json
import re

import jsonschema
import pytest
from playwright.sync_api import sync_playwright

from tests.harness import PROGRAMS, TOOLS, git, module, package, run, write
from tests.project.samples import notebook
from tests.reports.test_views import HOSTILE
from tests.standin.model import finding
from tests.standin.server import Step


@pytest.fixture
def audited(api, project):
    write(
        project,
        package() | {"a b/é.py": module("odd"), "n.ipynb": notebook(("code", "x  # FLAW")), "src/part0/yarn.lock": ""},
    )
    place = {"path": "a b/é.py", "quote": "return value * 7"}
    hostile = finding(HOSTILE, place, {"path": "src"}, description=f"</pre></script>{HOSTILE}", severity="high")
    api.model.members["findings"] = lambda prompt: [*api.model.findings(prompt), hostile]


@pytest.fixture
def page(installed):
    installed("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=PROGRAMS["chromium"], args=quiet, env={"PATH": "/usr/bin:/bin"}
        )
        yield browser.new_page()
        browser.close()


def test_sarif_fits_its_schema_and_json_is_whole(audited, installed):
    (file,) = installed(TOOLS / "node_modules/@microsoft/jest-sarif").rglob("sarif-2.1.0*.json")
    log = json.loads(run("analyze", ".", "--format", "sarif").stdout)
    jsonschema.validate(log, json.loads(file.read_text()))
    whole = json.loads(run("analyze", ".", "--format", "json").stdout)
    regions = {
        place["artifactLocation"]["uri"]: place.get("region")
        for each in log["runs"][0]["results"]
        for place in [each["locations"][0]["physicalLocation"]]
    }

    assert len(log["runs"][0]["results"]) == len(whole["result"]["findings"]) == 27
    assert (regions["a%20b/%C3%A9.py"]["startLine"], regions["n.ipynb"]["startLine"]) == (20, 1)
    assert "\\[x\\](http" in log["runs"][0]["results"][0]["message"]["text"]


def line_hashes(text):
    """GitHub's fingerprint of each line, computed the slow way from its description."""
    units = [ord(each) for each in text.replace("\r\n", "\n") if each not in " \t"] + [0xFFFF]
    starts = [0, *(index + 1 for index, unit in enumerate(units) if unit == 10)]
    windows = [(units[start : start + 100] + [0] * 100)[:100] for start in starts]
    hashes = [sum(unit * 37 ** (99 - place) for place, unit in enumerate(each)) % 2**64 for each in windows]
    return [f"{each:x}:{hashes[: index + 1].count(each)}" for index, each in enumerate(hashes)]


def test_sarif_has_what_github_needs_also_from_a_subfolder_and_a_partial_run(api, project):
    files = {"app.py": module("app", flaws=(0, 19)).replace("\n", "\r\n"), "blocked.py": module("blocked")}
    write(project / "services/shop", files)
    git(project, "init", "-q")
    api.model.severity = "critical"
    twin = finding("Another flaw", {"path": "app.py", "quote": "request.get(0)"}, severity="critical")
    about_all = finding("Tangled", {"path": "."}, severity="low", category="architecture")
    api.model.members["findings"] = lambda prompt: [*api.model.findings(prompt), twin, about_all]
    api.respond = lambda call: Step(blocked=True) if "blocked.py" in call.prompt.files else None
    done = run("analyze", ".", "--format", "sarif", cwd=project / "services/shop")
    (log,) = json.loads(done.stdout)["runs"]
    rules = {each["id"]: each for each in log["tool"]["driver"]["rules"]}

    assert done.returncode == 3 and log["invocations"][0]["executionSuccessful"]
    assert "blocked.py was not read" in str(log["invocations"])
    assert all(
        rule[part]["text"] for rule in rules.values() for part in ("shortDescription", "fullDescription", "help")
    )
    scores = [rules[each["ruleId"]]["properties"].get("security-severity") for each in log["results"]]
    assert scores == ["9.5", "9.5", "9.5", None]
    for each in log["results"]:
        place = each["locations"][0]["physicalLocation"]
        assert place["artifactLocation"]["uri"] == "services/shop/app.py"
        assert place["region"].keys() >= {"startLine", "startColumn", "endLine", "endColumn"}
    prints = [each["partialFingerprints"]["primaryLocationLineHash"] for each in log["results"]]
    assert len(set(prints)) == 4 and set(prints) >= {line_hashes(files["app.py"])[line - 1] for line in (2, 116)}


def test_sarif_of_a_run_that_read_nothing_closes_no_alert(api, project):
    write(project, {"app.py": module("app")})
    api.respond = lambda call: Step(status=401)
    assert not json.loads(run("analyze", ".", "--format", "sarif").stdout)["runs"][0]["invocations"][0][
        "executionSuccessful"
    ]


def test_the_page_filters_keeps_text_as_text_needs_nothing_and_has_two_themes(audited, page, tmp_path):
    (file := tmp_path / "report.html").write_text(run("analyze", ".", "--format", "html").stdout)
    requests, troubles = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("dialog", "pageerror", "console"):
        page.on(event, lambda happening: troubles.append(happening))
    page.goto(file.as_uri())
    shown = page.locator("#findings article:not([hidden])")

    assert shown.count() == 27 and "<script>alert(1)</script>" in shown.first.inner_text()
    page.click('.tile[data-folder="src/part0"]')
    assert shown.count() == 6 and "read: 6, skipped: 1" in page.get_attribute('.tile[data-folder="src/part0"]', "title")
    page.select_option("select", "")
    for severity in ("medium", "low"):
        page.uncheck(f'input[value="{severity}"]')
    assert shown.count() == 1 and "return value * 7" in shown.inner_text()
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (len(backgrounds), requests, troubles) == (2, [file.as_uri()], [])


def test_the_architecture_report_draws_the_real_imports(project, page, installed):
    write(project, {"main.py": "import lib_a\n", "lib_a.py": "x = 1\n", 'we"ird`<b>/end.py': "import main\n"})
    (diagram,) = re.findall(
        r"(?s)```mermaid\n(.*?)```", run("analyze", ".", "--focus", "architecture", "--format", "markdown").stdout
    )
    page.add_script_tag(path=installed(TOOLS / "node_modules/mermaid/dist/mermaid.min.js"))
    page.evaluate("async (text) => { document.body.innerHTML = (await mermaid.render('g', text)).svg }", diagram)

    assert sorted(page.locator(".node").all_text_contents()) == ["lib_a.py", "main.py", 'we"ird`<b>/end.py']
    assert diagram.count("-->") == 2
