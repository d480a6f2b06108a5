"""How often a question's first call holds the code that answers it.

    python -m benchmarks.recall QUESTIONS.jsonl CORPORA

Each line has a `question`, the `corpus` that it is about, the `gold` files and, for an issue, `gold_lines` as pairs of
path and line. CORPORA is a folder with each corpus unpacked under its name.
"""

import asyncio
import itertools
import json
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.rig import rig
from gemini_wrapper.service.job_service import JobService
from tests.standin.prompt import Prompt

TUNED_ON = ("django-3.0", "sympy-1.1.1", "pytest-8.4.1", "sphinx-8.2.3")


def has_line(prompt, root, path, line):
    """Whether it stands in the prompt beside one of its neighbours, so that a like line elsewhere does not count."""
    lines, sent = (root / path).read_text(errors="replace").split("\n"), "\n" + prompt.files.get(path, "")
    index = min(max(line, 1), len(lines)) - 1
    windows = (lines[max(0, index - 4) : index + 1], lines[index : index + 5], lines[max(0, index - 2) : index + 3])
    return any("".join(window).strip() and "\n" + "\n".join(window) in sent for window in windows)


async def measure(rows, root):
    counts, prompts = Counter(), []
    os.chdir(root)
    async with JobService() as service:
        for row in rows:
            reply = await service.pack("gemini_analyze", {"path": ".", "question": row["question"]}, prompts.append)
            prompt = Prompt(prompts.pop())
            listed = prompt.instructions.partition("# Other files\n")[2].partition("\n# ")[0]
            named = {*prompt.files, *(line.partition(": ")[0] for line in listed.split("\n"))}
            is_issue = bool(row.get("gold_lines"))
            kind = "issues" if is_issue else "questions"
            counts[kind] += 1
            counts[f"{kind} found"] += (
                all(has_line(prompt, root, *each) for each in row["gold_lines"])
                if is_issue
                else set(row["gold"]) <= prompt.files.keys()
            )
            counts["named"] += is_issue and set(row["gold"]) <= named
            counts["tokens"] += reply.result["input_tokens"]
    return counts


def show(label, counts):
    def share(part, whole):
        return f"{counts[part]} of {counts[whole]} ({counts[part] / counts[whole]:.0%})" if counts[whole] else ""

    tokens = counts["tokens"] // (counts["issues"] + counts["questions"])
    cells = (share("issues found", "issues"), share("named", "issues"), share("questions found", "questions"))
    print(f"| {label} | {' | '.join(cells)} | {tokens:,} |", flush=True)


async def main(questions, corpora):
    rows = sorted(map(json.loads, questions.read_text().splitlines()), key=lambda row: row["corpus"])
    totals = defaultdict(Counter)
    print("| Corpus | Issues with all changed lines | With all files named | Questions with all files | Mean tokens |")
    print("|---|---|---|---|---|")
    for corpus, own in itertools.groupby(rows, lambda row: row["corpus"]):
        if not (corpora / corpus).is_dir():
            print(f"{corpus} is not in {corpora}, and is left out.", file=sys.stderr)
            continue
        show(corpus, counts := await measure(list(own), corpora / corpus))
        totals["Tuned on" if corpus in TUNED_ON else "Not tuned on"] += counts
    for label, counts in totals.items():
        show(label, counts)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    paths = [Path(each).resolve() for each in sys.argv[1:]]
    with rig() as fresh:
        os.environ.clear()
        os.environ.update(fresh.on("gemini-api"))
        asyncio.run(main(*paths))
