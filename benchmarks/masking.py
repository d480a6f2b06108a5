"""What masking finds, what it takes wrongly, and what it costs. `python -m benchmarks.masking` lists each hit."""

import contextlib
import time
from collections import Counter
from functools import partial
from pathlib import Path

import pygments
from ast_grep_py import SgRoot

from gemini_wrapper.project.secret_spans import secret_spans
from gemini_wrapper.project.secrets import KnownSecrets, mask
from gemini_wrapper.syntax.languages import language_of
from tests.harness import DJANGO, TOOLS
from tests.project.password_corpus import FORMATS, UNSEEN_FORMATS, samples
from tests.project.planted import noise

PROJECTS = {"Django": DJANGO, "Pygments": Path(pygments.__file__).parent, "Vite": TOOLS / "node_modules/vite"}
UNSEEN_SEEDS = range(101, 106)


def _texts(root):
    texts = {}
    for path in sorted(root.rglob("*")):
        if path.is_file() and path.suffix not in (".mo", ".pyc"):
            with contextlib.suppress(UnicodeError):
                texts[path.relative_to(root).as_posix()] = path.read_text(encoding="utf-8")
    return texts


def _processor_seconds(action):
    times = []
    for _ in range(5):
        started = time.process_time()
        action()
        times.append(time.process_time() - started)
    return min(times)


def _identifiers(path, text):
    """By the syntax tree, which masking itself does not consult."""
    if (language := language_of(path)) not in ("python", "javascript", "typescript"):
        return Counter()
    return Counter(node.text() for node in SgRoot(text, language).root().find_all(kind="identifier"))


async def masked_passwords(_rig):
    for label, formats in (("the rules were tuned on", FORMATS), ("written afterwards", UNSEEN_FORMATS)):
        corpus = [each for seed in UNSEEN_SEEDS for each in samples(formats, seed, each=40)]
        missed = Counter(each.path for each in corpus if not each.is_masked_wholly())
        share = f"{1 - missed.total() / len(corpus):.2%} of {len(corpus):,}"
        yield f"Passwords masked wholly, in {len(formats)} formats {label}", f"{share}; missed: {dict(missed)}"


async def masked_projects(_rig):
    for name, root in PROJECTS.items():
        texts = _texts(root)
        masked = {path: mask(text, path) for path, text in texts.items()}
        secrets = [each for _, found in masked.values() for each in found]
        known = KnownSecrets(secrets)
        sent = {path: mask(known.mask(text), "prompt")[0] for path, (text, _) in masked.items()}
        changed = [path for path in texts if sent[path] != texts[path]]
        lost = sum((_identifiers(path, texts[path]) - _identifiers(path, sent[path])).total() for path in changed)
        values = len({each.value for each in secrets})
        yield (
            f"{name}, {len(texts):,} files: distinct values; files changed; identifiers lost",
            f"{values}; {len(changed)}; {lost}",
        )


async def masking_speed(_rig):
    texts = _texts(DJANGO)
    seconds = _processor_seconds(lambda: [mask(text, path) for path, text in texts.items()])
    yield f"Masking Django's {sum(map(len, texts.values())) / 1e6:.0f} million characters", f"{seconds:.2f} s of CPU"
    found = [each for path, text in texts.items() for each in mask(text, path)[1]]
    seconds = _processor_seconds(lambda: list(map(KnownSecrets(found).mask, texts.values())))
    yield "Searching Django's files for each other's secrets", f"{seconds:.2f} s of CPU"
    for piece in ("password=", 'password:"', "a://b:", "mysql -p ", "password ", "token=`", "password=f(", "a,pw,"):
        line = piece * 10_000
        seconds = max(_processor_seconds(partial(mask, line, f"a.{kind}")) for kind in ("js", "yml", "sh", "ini", "md"))
        yield f"Masking one line of 10,000 times {piece!r}, in its slowest syntax", f"{seconds:.2f} s of CPU"
    everything = "".join(texts.values())
    for lines, length in ((2_000, 5_000_000), (8_000, 20_000_000)):
        tokens = "".join(f'token = "ghp_{noise(36)}"\n' for _ in range(lines))
        seconds = _processor_seconds(lambda tokens=tokens: mask(tokens, "tokens.py"))
        yield f"Masking {lines:,} lines that each hold a token", f"{seconds:.2f} s of CPU"
        found, text = mask(tokens, "tokens.py")[1], everything[:length]
        seconds = _processor_seconds(lambda found=found, text=text: KnownSecrets(found).mask(text))
        yield f"Searching {length:,} characters for {lines:,} secrets", f"{seconds:.2f} s of CPU"


ALL = (masked_passwords, masked_projects, masking_speed)

if __name__ == "__main__":
    for project, folder in PROJECTS.items():
        for file, content in _texts(folder).items():
            data = content.encode()
            for span in secret_spans(data, file):
                print(project, file, data[max(0, span.start - 40) : span.start], data[span.start : span.end][:60])
