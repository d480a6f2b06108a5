"""Run by the project's Python, as a script or as a conftest.py. It describes that Python in a file beside itself."""

import importlib.util
import json
import os
import sys
from pathlib import Path

if __name__ in ("__main__", "conftest"):
    here = Path(__file__).parent
    description = {
        "executable": sys.executable,
        "env": dict(os.environ),
        "import_path": [each for each in sys.path if each != str(here)],
        "modules": [name for name in ("pytest", "pytest_cov", "coverage") if importlib.util.find_spec(name)],
    }
    (here / "description.json").write_text(json.dumps(description))
    os._exit(0)  # pytest would go on to look for tests.
