"""The values of a project's `.env` files, which tests read and may print with no telling name beside them."""

import re
from pathlib import Path

from gemini_wrapper.context.decoding import decode
from gemini_wrapper.context.secrets import Secret, is_secret_file, placeholder

_VALUE = re.compile(r"""(?m)^[^#=\n]+=[ \t]*["']?(.+?)["']?(?:[ \t]+#.*)?[ \t]*$""")


def env_secrets(*folders: Path) -> list[Secret]:
    files = {file for each in folders for file in each.glob("*env*") if is_secret_file(file.name) and file.is_file()}
    values = [value for file in sorted(files) for value in _VALUE.findall(decode(file.read_bytes()).text or "")]
    return [Secret(placeholder(".env", number), "setting", False, value) for number, value in enumerate(values)]
