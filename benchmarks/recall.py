"""How often a question's first call holds the code that answers it.

    python -m benchmarks.recall QUESTIONS.jsonl CORPORA

Each line has a `question`, the `corpus` that it is about, the `gold` files and, for an issue, `gold_lines` as pairs of
path and line. CORPORA is a folder with each corpus unpacked under its name.
"""

import asyncio
import itertools
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.packed import isolated, packed, share_a_prompt

TUNED_ON = ("django-3.0", "sympy-1.1.1", "pytest-8.4.1", "sphinx-8.2.3")


async def measure(rows, root):
    counts = Counter()
    for row in rows:
        (prompt,), reply = await packed(root, question=row["question"])
        listed = prompt.instructions.partition("# Other files\n")[2].partition("\n# ")[0]
        named = {*prompt.files, *(line.partition(": ")[0] for line in listed.split("\n"))}
        if row.get("gold_lines"):
            counts["issues"] += 1
            counts["issues found"] += share_a_prompt([prompt], root, row["gold_lines"])
            counts["named"] += set(row["gold"]) <= named
        else:
            counts["questions"] += 1
            counts["questions found"] += set(row["gold"]) <= prompt.files.keys()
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
    with isolated():
        asyncio.run(main(*paths))
