import pytest

from gemini_wrapper.syntax.languages import language_of
from gemini_wrapper.syntax.outline import outline

CASES = {
    "a.py": (
        "import a.b as c, d\nfrom ..e import f\nX = 1\n_y = 2\n@wrap\nclass K:\n    def m(self):\n        import g\n",
        "X K",
        "a.b d ..e g",
    ),
    "all.py": ("__all__ = ['b']\ndef a(): ...\ndef b(): ...\n", "b", ""),
    "a.ts": (
        'import a, {b} from "./x"; import "side"; import q = require("q"); export * from "y"; export {a as c, b};\n'
        'export const k = "no", {m, n: o} = f("no"); export default class Z {}; export interface I {}; import("late");',
        "* c b k m o default I",
        "./x side q y late",
    ),
    "a.js": ('const r = require("r"); module.exports = {u, v: 1, w() {}}; exports.p = 1;', "u v w p", "r"),
    "index.js": (
        "export { default } from './A'; export { default as B } from './B'; export * as c from './c';",
        "default B c",
        "./A ./B ./c",
    ),
    "alias.js": ("const a = 1; export { a as default };", "default", ""),
    "types.ts": ('export { type A, type B as C } from "./t";', "A C", "./t"),
    "a.go": ('package m\nimport (\n"fmt"\nx "a/b"\n)\nfunc F() {}\nfunc g() {}\ntype T struct{}\n', "F T", "fmt a/b"),
    "a.rs": ("use a::b::{c, d};\npub mod m;\npub fn f() {}\nfn g() {}\nimpl S { pub fn h() {} }\n", "m f", "a::b m"),
    "A.java": ("import a.b.C;\npublic class A { public void m() {} }\nclass B {}\n", "A", "a.b.C"),
    "a.kt": ("import a.b.C\nclass A\nprivate fun f() {}\nval v = 1\n", "A v", "a.b.C"),
    "a.c": ('#include <a.h>\n#include "b.h"\nstatic int *f() {}\nint *g(void) {}\n', "g", "a.h b.h"),
    "a.hpp": ("#ifndef A\nnamespace n { class C {}; template<class T> T t() {} }\n#endif\n", "C t", ""),
    "a.cs": ("using A.B;\nnamespace N { public class C {} class D {} }\n", "C", "A.B"),
    "a.rb": ('require "a"\nrequire_relative "b"\nmodule M\n  def m; end\nend\n', "M", "a b"),
    "a.php": ('<?php use A\\B; require_once "x.php"; class C {} function f() {}', "C f", "A\\B x.php"),
    "a.swift": ("import Foo\npublic struct S {}\nprivate func f() {}\n", "S", "Foo"),
    "a.scala": ("import a.b.{C, D}\nclass A\nobject O\n", "A O", "a.b"),
    "a.sh": ("source ./a.sh\nf() { :; }\n", "f", "./a.sh"),
    "a.lua": ('local a = require("a")\nlocal function g() end\nfunction M.f() end\n', "M.f", "a"),
    "a.dart": ("import 'a.dart';\nclass A {}\nvoid _f() {}\nvoid g() {}\n", "A g", "a.dart"),
    "a.hs": ("module M where\nimport Data.List\nf x = 1\n", "f", "Data.List"),
    "a.sol": ('import "./a.sol"; contract C {}', "C", "./a.sol"),
    "a.zig": ('const s = @import("std");\npub fn f() void {}\n', "f", "std"),
    "a.ex": ("defmodule A do\n  alias D.E\nend\n", "", "D.E"),
    "a.css": ('@import "a.css";', "", "a.css"),
    "a.unknown": ("import x", "", ""),
}


@pytest.mark.parametrize("name", CASES)
def test_exports_and_imports_come_from_the_syntax_tree(name):
    source, exports, imports = CASES[name]
    found = outline(source, language_of(name))
    assert (list(found.exports), [each.module for each in found.imports]) == (exports.split(), imports.split())


def test_members_are_named_after_their_class_and_text_before_them_may_be_any_script():
    found = outline("# 語語語\nclass Cart:\n    def total(self):\n        pass\n    def _é(self): ...\n", "python")
    assert [(each.name, each.first_line, each.last_line, each.public) for each in found.definitions] == [
        ("Cart", 2, 5, True),
        ("Cart.total", 3, 4, True),
        ("Cart._é", 5, 5, False),
    ]
