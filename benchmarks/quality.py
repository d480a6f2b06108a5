"""What an audit finds of flaws planted in Django and undici.

    scripts/bench --quality [--live] [--seed N] [django] [undici]

Without --live it calls no model, and reports how often all parts of a flaw share a prompt. With --live it runs the
audit with your own settings and key, which you pay for: about 2 million input tokens on Django and 0.5 on undici.
"""

import argparse
import asyncio
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.packed import isolated, packed, share_a_prompt
from benchmarks.planting import SUFFIXES, plant
from tests.harness import COMMAND, DJANGO, TOOLS

PROJECTS = {
    "django": ("python", DJANGO / "django"),
    "undici": ("javascript", TOOLS / "audited/node_modules/undici/lib"),
}


def without_a_model(root, flaws):
    with isolated():
        prompts, reply = asyncio.run(packed(root))
    source = sum(file.stat().st_size for file in root.rglob("*") if file.is_file()) / 4
    yield (
        "Source; tokens of the first pass ÷ source",
        f"{source:,.0f} tokens; {reply.result['input_tokens'] / source:.2f}",
    )
    places = [[(path, lines[1]) for path, lines in each.parts] for each in flaws if each.parts[1:]]
    shared = [sum(share_a_prompt(prompts, root, own, with_context=each) for own in places) for each in (False, True)]
    yield f"Of {len(places)} flaws across files, all in one shard; in one prompt", f"{shared[0]}; {shared[1]}"


def live(root, flaws):
    command = [*COMMAND, "analyze", ".", "--fresh", "--timeout-ms", "7200000", "--format", "json"]
    done = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, text=True, check=False)
    report = json.loads(done.stdout)
    findings = [each for each in report["result"].get("findings", ()) if "source" not in each]
    yield "Status", report["status"]
    for label, own in (
        ("in one file", [f for f in flaws if not f.parts[1:]]),
        ("across files", [f for f in flaws if f.parts[1:]]),
    ):
        missed = [flaw.name for flaw in own if not any(map(flaw.is_cited_by, findings))]
        yield f"Flaws found {label}; missed", f"{len(own) - len(missed)} of {len(own)}; {', '.join(missed) or 'none'}"
    unplanted = [each for each in findings if not any(flaw.is_cited_by(each) for flaw in flaws)]
    yield "Findings that were not planted, which may be real; all", f"{len(unplanted)}; {len(findings)}"
    usage = report["usage"]
    yield (
        "Calls; input tokens; output tokens",
        "; ".join(f"{usage[n]:,}" for n in ("calls", "input_tokens", "output_tokens")),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT")
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.projects) - PROJECTS.keys():
        parser.error(f"Unknown: {', '.join(unknown)}.")
    print("| Project | Measure | Result |\n|---|---|---|")
    for name in options.projects or PROJECTS:
        language, source = PROJECTS[name]
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            for file in source.rglob(f"*{SUFFIXES[language]}"):
                if "wasm" not in file.name:  # One line of base64.
                    (copy := root / file.relative_to(source.parent)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, copy)
            flaws = plant(root, language, options.seed)
            for measure, result in (live if options.live else without_a_model)(root, flaws):
                print(f"| {name} | {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
