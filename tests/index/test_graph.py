import pytest

from gemini_wrapper.index.graph import import_graph
from gemini_wrapper.index.updating import index_documents
from gemini_wrapper.project.documents import Document

OTHERS = """src/shop/__init__.py src/shop/tax.py src/shop/json.py src/shop/db/__init__.py web/util.ts web/ui/index.tsx
web/util.py go/store/a.go go/store/b.go go/store/a_test.go rs/src/net/mod.rs rs/src/cli.rs java/com/shop/Cart.java
c/include/shop/list.h c/local.h"""


@pytest.mark.parametrize(
    ("path", "source", "inside", "outside"),
    [
        (
            "src/shop/cart.py",
            "import json\nfrom . import tax\nfrom .db import x",
            "src/shop/db/__init__.py src/shop/tax.py",
            "json",
        ),
        ("tests/test_a.py", "from shop import tax, Cart", "src/shop/__init__.py src/shop/tax.py", ""),
        ("web/app.ts", 'import "./util.js"; import "./ui"; import "util"', "web/ui/index.tsx web/util.ts", "util"),
        (
            "go/main.go",
            'package m\nimport "example.com/shop/store"\nimport "fmt"',
            "go/store/a.go go/store/b.go",
            "fmt",
        ),
        (
            "rs/src/main.rs",
            "mod cli;\nuse crate::net::Socket;\nuse std::io;",
            "rs/src/cli.rs rs/src/net/mod.rs",
            "std::io",
        ),
        (
            "java/Main.java",
            "import com.shop.Cart;\nimport java.util.List;",
            "java/com/shop/Cart.java",
            "java.util.List",
        ),
        (
            "c/main.c",
            '#include "local.h"\n#include <shop/list.h>\n#include <stdio.h>\n',
            "c/include/shop/list.h c/local.h",
            "stdio.h",
        ),
    ],
)
def test_imports_resolve_to_the_files_that_they_name(path, source, inside, outside):
    graph = import_graph(index_documents([Document(path, source), *(Document(each, "") for each in OTHERS.split())]))
    assert (list(graph.edges[path]), list(graph.external[path])) == (inside.split(), outside.split())
