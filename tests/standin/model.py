"""A model that finds the lines matching a pattern, and is as sloppy about it as real ones are."""

import json
import random
import re
import zlib

SEVERITIES = ("medium", "low")


class Model:
    def __init__(self, *, seed=1, sloppy=True, flaw=r"\bFLAW\b"):
        self.seed, self.sloppy, self.flaw = seed, sloppy, flaw
        self.severity = None
        """For every finding. By default none is severe enough for a second opinion."""
        self.members = {}
        """Answers by member name, as values or as functions of the prompt, in place of the usual ones."""
        self.prose = lambda prompt: (
            "The parts are sound.\n"
            + "".join(f"Fix {name} first.\n" for name in re.findall(r"(?m)^- (F-\w+)", prompt.text)[:3])
        )

    def reply(self, prompt):
        chance = random.Random(f"{self.seed} {zlib.crc32(prompt.text.encode())}")

        def sometimes(rate=0.4):
            return self.sloppy and chance.random() < rate

        if prompt.markers:
            return self._text(prompt, sometimes)
        if not (prompt.schema or prompt.failed_items):
            return "Ready."
        answer = self.repaired(prompt) if prompt.failed_items else self._object(prompt, sometimes)
        text = json.dumps(answer, indent=2 if sometimes() else None, ensure_ascii=sometimes())
        if sometimes():
            text = f"```json\n{text}\n```"
        return "Here is the {result} you asked for:\n\n" * sometimes() + text + "\n\nHope this helps!" * sometimes(0.2)

    def repaired(self, prompt):
        """Withdraws every item, unless a test replaces this."""
        return {}

    def findings(self, prompt, sometimes=lambda *_: False):
        found = []
        for path, text in prompt.files.items():
            lines = text.split("\n")
            for number in sorted({text.count("\n", 0, match.start()) + 1 for match in re.finditer(self.flaw, text)}):
                mark = zlib.crc32(f"{path} {lines[number - 1]}".encode())
                location = {"path": "./" * sometimes(0.1) + path, "quote": _quote(lines, number - 1, sometimes)}
                found.append(finding(f"L{number}", location, severity=self.severity or SEVERITIES[mark % 2]))
        return found

    def _object(self, prompt, sometimes):
        usual = {
            "receipts": lambda _: prompt.receipts,
            "findings": lambda _: self.findings(prompt, sometimes),
            "evidence": _evidence,
            "locations": lambda _: [each["locations"][0] for each in _evidence(prompt)],
            "reason": "As the code shows.",
            "verdict": "confirmed",
            "key_files": lambda _: [path for path, text in prompt.files.items() if "KEY" in text],
            "entries": _entries,
            "guards": [],
            "entry_points": "Requests.",
            "trust": "None.",
            "choices": lambda _: [{"topic": n, "lookups": [], "needs_every_file": False} for n in prompt.numbered],
            "judgements": lambda _: [
                {"finding": number, **{name: member(name) for name in ("locations", "reason", "verdict")}}
                for number in prompt.numbered
            ],
            "notes": _notes if prompt.schema["properties"].get("notes", {}).get("items") else "Kept simple.",
            "summary": f"These {len(prompt.files)} files are in fair shape.",
            "answer": f"The answer, from {len(prompt.files)} files.",
        } | self.members

        def member(name):
            return usual[name](prompt) if callable(usual[name]) else usual[name]

        answer = {name: member(name) for name in prompt.schema["properties"].keys() & usual.keys()}
        for name, received in prompt.received.items():
            known = set(map(_label, received[: len(received) - sometimes()]))
            answer[name] = [item for item in answer[name] if _label(item) not in known]
        return {name: answer[name] for name in prompt.schema["properties"] if name in answer}

    def _text(self, prompt, sometimes):
        begin, end = prompt.markers
        text = self.prose(prompt)
        if "already the whole answer" in prompt.instructions and prompt.so_far.rstrip("\n") == text.rstrip("\n"):
            return end
        if prompt.anchor:
            start = f"\n{text}".index(f"\n{prompt.anchor}")
            if sometimes():
                start = 0 if sometimes(0.1) else text.rfind("\n", 0, max(0, start - 80)) + 1
            text = text[start:]
        if sometimes(0.3) and "```" not in text:
            text = f"```markdown\n{text}```\n"
        receipts = f"{' '.join(prompt.receipts)}\n" if prompt.receipts else ""
        return "Certainly, here it is:\n" * sometimes() + f"{receipts}{begin}\n{text}" + end * (not sometimes(0.3))


def finding(title, *locations, severity="medium", **more):
    return {
        "title": title,
        "locations": list(locations),
        "description": "Outside input reaches this line unchecked, so a caller can make it misbehave.",
        "recommendation": "Check the input first.",
        "category": "security",
        "severity": severity,
        **more,
    }


def _entries(prompt):
    listed = re.findall(
        r"(?m)^(\S+): (.*)$", prompt.instructions.partition("in this order:")[2].partition("Start with")[0]
    )
    symbols = [
        {"path": path, "symbol": name, "text": f"About {name}."} for path, names in listed for name in names.split(", ")
    ]
    return symbols or [{"path": path, "text": f"About {path}."} for path, text in prompt.files.items() if text]


def _notes(prompt):
    key_files = [path for path, text in prompt.files.items() if "KEY" in text]
    note = {"text": f"Read {len(prompt.files)} files.", "key_files": key_files}
    return [{"topic": number, **note} for number in prompt.numbered]


def _label(item):
    if not isinstance(item, dict) or "locations" not in item:
        return json.dumps(item)[:90]
    return item.get("title"), item["locations"][0]["path"].removeprefix("./")


def _quote(lines, index, sometimes):
    quoted = lines[index : index + 3]
    if len(quoted) == 3 and quoted[2].strip() and sometimes():
        quoted[1] = "    ..."
    if sometimes():
        quoted = [line.strip() for line in quoted]
    return (" " if sometimes(0.2) else "\n").join(quoted)


def _evidence(prompt):
    starts = [(path, text.strip().split("\n")[0]) for path, text in prompt.files.items() if re.match(r"\s*\w", text)]
    return [{"claim": "It starts here.", "locations": [{"path": path, "quote": line}]} for path, line in starts[:1]]
