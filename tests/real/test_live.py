"""Opt in with `LIVE_GEMINI_API_KEY=… scripts/test -k live`. It makes one small call to Google's real API."""

import os

import pytest

from tests.harness import write

KEY = os.environ.get("LIVE_GEMINI_API_KEY")
NETWORK = {
    name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY") or name.startswith("SSL_")
}
SOURCE = """\
import sqlite3
from flask import Flask, request

app = Flask(__name__)


@app.get("/users")
def users():
    query = "SELECT * FROM users WHERE name = '" + request.args["name"] + "'"
    return sqlite3.connect("app.db").execute(query).fetchall()
"""


@pytest.mark.skipif(not KEY, reason="LIVE_GEMINI_API_KEY is not set.")
async def test_live_gemini_finds_an_injection(tools, project, monkeypatch):
    monkeypatch.delenv("GOOGLE_GEMINI_BASE_URL")
    for name, value in (NETWORK | {"GEMINI_API_KEY": KEY}).items():
        monkeypatch.setenv(name, value)
    write(project, {"app.py": SOURCE})
    reply = await tools.finish(await tools.analyze(path=".", focus="security", model="flash"))

    assert reply["status"] == "complete"
    assert any(
        each["category"] == "security" and 7 <= each.get("line", 0) <= 10 for each in reply["result"]["findings"]
    )
