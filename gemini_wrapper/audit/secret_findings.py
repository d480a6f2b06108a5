"""The model never sees a secret, so these findings come from the scanner, without the values."""

from collections.abc import Collection, Iterator

from gemini_wrapper.domain.findings import Finding, Severity
from gemini_wrapper.project.documents import Document
from gemini_wrapper.project.secret_values import PLACEHOLDER


def secrets_in(document: Document, *, lines: Collection[int] | None = None) -> Iterator[Finding]:
    """Each at its first place, or its first among `lines`."""
    text, secrets = document.text, {each.placeholder: each for each in document.secrets}
    line, position = 1, 0
    for match in PLACEHOLDER.finditer(text) if secrets else ():
        line, position = line + text.count("\n", position, match.start()), match.start()
        if (lines is None or line in lines) and (secret := secrets.pop(match[0], None)):
            before = text[max(0, position - 160) : position].rpartition("\n")[2]
            yield Finding(
                category="security",
                severity="high" if secret.certain else "medium",
                title=f"Hard-coded secret ({secret.kind})",
                description="The scanner matched this value and masked it. Whether it is live was not checked.",
                recommendation="If it is real, revoke it and read the new one from the environment or a vault.",
                path=document.path,
                quote=(before + text[position : position + 80].partition("\n")[0]).strip(),
                source="scanner",
            ).model_copy(update=document.position(line))


def secret_file(path: str, severity: Severity) -> Finding:
    return Finding(
        category="security",
        severity=severity,
        title="A file of a kind that holds secrets is among the project's files",
        description="It was recognised by its name, and not sent.",
        recommendation="If it holds real secrets, have git ignore it, and revoke any that were committed.",
        path=path,
        unquoted=True,
        source="scanner",
    )
