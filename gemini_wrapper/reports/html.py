"""The report as one page that needs nothing else."""

import base64
import hashlib
from importlib import resources

from gemini_wrapper.domain.findings import SEVERITIES
from gemini_wrapper.domain.reply import Reply
from gemini_wrapper.domain.stored import StoredResult
from gemini_wrapper.formatting import without_empty
from gemini_wrapper.project.layout import deepest_of
from gemini_wrapper.reports.plain import facts, in_words, is_cited, label, place, visible
from gemini_wrapper.reports.tree_map import tiles


def html(title: str, frame: Reply, result: StoredResult) -> str:
    import jinja2

    files = resources.files(__package__)
    template, style, script = (files.joinpath(f"report.{kind}").read_text("utf-8") for kind in ("html.j2", "css", "js"))
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.filters |= {"label": label, "place": place, "words": in_words}
    environment.tests["cited"] = is_cited
    folder_tiles = tiles(result)
    folders = {tile.folder for tile in folder_tiles}
    return environment.from_string(template).render(
        title=title,
        status=frame.status,
        facts=facts(frame),
        head=without_empty(result.head),
        result=result,
        severities=SEVERITIES,
        tiles=folder_tiles,
        folder_of=lambda item: deepest_of(folders, item.get("path", "")),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
