from gemini_wrapper.project.roots import Roots
from gemini_wrapper.project.secret_values import PLACEHOLDER
from gemini_wrapper.project.tree import Tree
from gemini_wrapper.test_runners.output import OutputFilter
from tests.harness import write

SETTINGS = (
    "DB_PASSWORD=otter\nexport API_TOKEN='a b#c'\nPIN=4821\nSERVICE=x7Kp2\nHOST=localhost\nTOKEN_TTL=3600\nDEBUG=1\n"
)


def test_short_values_of_the_env_file_are_masked_as_whole_words(project):
    write(project, {".env": SETTINGS, "app.py": ""})
    output = OutputFilter(Tree(Roots(project, (project,), project)), project)
    masked = output.masked("otter|a b#c|4821|x7Kp2|localhost|3600|1|spotter")
    assert PLACEHOLDER.sub("*", masked) == "*|*|*|*|localhost|3600|1|spotter"
