"""Which language a file is in, and how each grammar spells definitions and imports."""

import posixpath
from dataclasses import dataclass, replace
from functools import lru_cache

_PARSED = {
    "bash": "sh bash",
    "c": "c",
    "cpp": "cpp cc cxx h hpp hh hxx",
    "csharp": "cs",
    "css": "css",
    "dart": "dart",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "hcl": "tf hcl",
    "html": "html htm",
    "java": "java",
    "javascript": "js jsx mjs cjs",
    "json": "json",
    "kotlin": "kt kts",
    "lua": "lua",
    "markdown": "md markdown",
    "nix": "nix",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "scala": "scala",
    "solidity": "sol",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "ts mts cts",
    "yaml": "yml yaml",
    "zig": "zig",
}
_BY_SUFFIX = {f".{suffix}": language for language, suffixes in _PARSED.items() for suffix in suffixes.split()}
SCRIPTS = ("javascript", "typescript", "tsx")


@lru_cache(maxsize=100_000)
def language_of(path: str) -> str | None:
    """A name that ast-grep knows; it panics on any other."""
    return _BY_SUFFIX.get(posixpath.splitext(path)[1].lower())


def is_code(path: str) -> bool:
    return (language := language_of(path)) in GRAMMARS and language != "css"


def language_named(name: str) -> str | None:
    """By the name or suffix after a code fence."""
    return name if name in _PARSED else _BY_SUFFIX.get(f".{name}")


@dataclass(frozen=True)
class Grammar:
    definitions: str = ""
    """Node kinds that define a name. Like every list of kinds here, separated by spaces."""
    wrappers: str = ""
    """Kinds whose children count as standing in their place, such as a namespace's body."""
    classes: str = ""
    """Kinds whose inner definitions are members."""
    imports: str = ""
    """Kinds that may import something."""
    imported: str = r"""["'<]([^"'<>\n]+)[">']"""
    """Captures what is imported from such a node's text. No match means that it is no import."""
    private: str = r"\b(private|fileprivate)\b"
    """Found in a definition's text up to and including its name, when other files cannot use it."""


_SCRIPT = Grammar(
    definitions="function_declaration generator_function_declaration function_signature class_declaration "
    "abstract_class_declaration interface_declaration type_alias_declaration enum_declaration internal_module "
    "variable_declarator method_definition",
    wrappers="export_statement lexical_declaration variable_declaration ambient_declaration class_body",
    classes="class_declaration abstract_class_declaration",
    imports="import_statement export_statement call_expression",
    imported=r"""^(?:(?:import|export)\b[^"'=(;]*?\bfrom|import|(?:import\s[^"';]*=\s*)?require)"""
    r"""\s*\(?\s*["']([^"'\n]+)["']""",
    private=r"\b(private|protected)\b|#\w+$",
)
_C = Grammar(
    definitions="function_definition declaration type_definition struct_specifier enum_specifier union_specifier "
    "preproc_function_def",
    wrappers="preproc_if preproc_ifdef preproc_else preproc_elif linkage_specification declaration_list",
    imports="preproc_include",
    private=r"\bstatic\b",
)
_DOTTED_IMPORT = r"^(?:@\w+\s+)?(?:global\s+)?(?:import|using)\s+(?:static\s+|qualified\s+|\w+\s*=\s*)?(\w+(?:\.\w+)*)"
_NOT_PUBLIC = r"(?s)^(?!.*\bpublic\b)"

GRAMMARS = {
    **dict.fromkeys(SCRIPTS, _SCRIPT),
    "python": Grammar(
        definitions="function_definition class_definition assignment type_alias_statement",
        wrappers="decorated_definition expression_statement block if_statement elif_clause else_clause "
        "try_statement except_clause with_statement",
        classes="class_definition",
        imports="import_statement import_from_statement",
        private=r"(^|\s)_\w*$",
    ),
    "c": _C,
    "cpp": replace(
        _C,
        definitions=f"{_C.definitions} class_specifier alias_declaration",
        wrappers=f"{_C.wrappers} namespace_definition template_declaration field_declaration_list",
        classes="class_specifier",
    ),
    "go": Grammar(
        definitions="function_declaration method_declaration type_spec type_alias const_spec var_spec",
        wrappers="type_declaration const_declaration var_declaration var_spec_list",
        imports="import_spec",
        private=r"(^|\s)[a-z_]\w*$",
    ),
    "rust": Grammar(
        definitions="function_item struct_item enum_item union_item trait_item type_item const_item static_item "
        "mod_item macro_definition",
        wrappers="declaration_list",
        classes="impl_item trait_item",
        imports="use_declaration extern_crate_declaration mod_item",
        imported=r"^(?:pub\S*\s+)?(?:use\s+(?:::)?|extern\s+crate\s+|mod\s+(?=\w+\s*;))(\w+(?:::\w+)*)",
        private=r"^(?!pub\s)",
    ),
    "java": Grammar(
        definitions="class_declaration interface_declaration enum_declaration record_declaration "
        "annotation_type_declaration method_declaration constructor_declaration",
        wrappers="class_body interface_body enum_body enum_body_declarations",
        classes="class_declaration interface_declaration enum_declaration record_declaration",
        imports="import_declaration",
        imported=_DOTTED_IMPORT,
        private=_NOT_PUBLIC,
    ),
    "kotlin": Grammar(
        definitions="class_declaration object_declaration function_declaration variable_declaration type_alias",
        wrappers="class_body property_declaration",
        classes="class_declaration object_declaration",
        imports="import_header",
        imported=_DOTTED_IMPORT,
    ),
    "csharp": Grammar(
        definitions="class_declaration interface_declaration struct_declaration enum_declaration record_declaration "
        "delegate_declaration method_declaration",
        wrappers="namespace_declaration file_scoped_namespace_declaration declaration_list",
        classes="class_declaration interface_declaration struct_declaration record_declaration",
        imports="using_directive",
        imported=_DOTTED_IMPORT,
        private=_NOT_PUBLIC,
    ),
    "scala": Grammar(
        definitions="class_definition object_definition trait_definition enum_definition function_definition",
        wrappers="template_body package_clause",
        classes="class_definition object_definition trait_definition",
        imports="import_declaration",
        imported=_DOTTED_IMPORT,
    ),
    "swift": Grammar(
        definitions="class_declaration protocol_declaration function_declaration typealias_declaration",
        wrappers="class_body enum_class_body",
        classes="class_declaration",
        imports="import_declaration",
        imported=_DOTTED_IMPORT,
    ),
    "haskell": Grammar(
        definitions="function bind data_type newtype class",
        wrappers="declarations",
        imports="import",
        imported=_DOTTED_IMPORT,
    ),
    "ruby": Grammar(
        definitions="module class method singleton_method",
        wrappers="body_statement",
        classes="module class",
        imports="call",
        imported=r"""^require(?:_relative)?[\s(]+["']([^"'\n]+)""",
    ),
    "php": Grammar(
        definitions="class_declaration interface_declaration trait_declaration enum_declaration function_definition "
        "method_declaration",
        wrappers="namespace_definition compound_statement declaration_list",
        classes="class_declaration interface_declaration trait_declaration",
        imports="namespace_use_clause require_expression require_once_expression include_expression "
        "include_once_expression",
        imported=r"""^(?:(?:require|include)[^"']*["']|(?!require|include))([^"'\s]+)""",
    ),
    "lua": Grammar(
        definitions="function_declaration",
        imports="function_call",
        imported=r"""^require[\s(]*["']([^"'\n]+)""",
        private=r"^local\b",
    ),
    "bash": Grammar(definitions="function_definition", imports="command", imported=r"""^(?:source|\.)\s+"?([^"\s]+)"""),
    "dart": Grammar(
        definitions="class_declaration enum_declaration mixin_declaration function_signature",
        wrappers="function_declaration",
        imports="import_or_export",
        private=r"\s_\w*$",
    ),
    "solidity": Grammar(
        definitions="contract_declaration interface_declaration library_declaration function_definition",
        wrappers="contract_body",
        classes="contract_declaration interface_declaration library_declaration",
        imports="import_directive",
    ),
    "zig": Grammar(
        definitions="function_declaration variable_declaration",
        imports="builtin_function",
        imported=r'^@import\("([^"]+)',
        private=r"^(?!pub\s)",
    ),
    "elixir": Grammar(imports="call", imported=r"^(?:import|alias|use|require)\s+(\w+(?:\.\w+)*)"),
    "css": Grammar(imports="import_statement"),
}
