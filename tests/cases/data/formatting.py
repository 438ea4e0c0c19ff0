"""Format specifications, str.format and % formatting."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001, F401

import string


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
[format(-1234567, spec) for spec in ("", "12", "<12", "^12", "=12", "012", "012,", "013,", "_x", "#012_b", "#X", "+o", "n", "e", ".1%", "*>+14,d")]
[format(1234.5678, spec) for spec in ("", "10", ".2", ".4", ".5", ".0f", "#.0f", ",.2f", "012,.1f", "e", ".0e", "#.0E", "g", "#g", ".3g", "%", " f", "._f", ",.7_f")]
[format(x, spec) for x in (0.0, -1e-9, 1e16, float("inf")) for spec in ("", "z.2f", ".3", "#", "08,", "G", ".20g")]
[f"{x:.2f} {x:.0f} {x:.19f}" for x in (0.125, 0.375, 2.5, 2.675, 1e-30, 99.999, 2.0**53)]
[format(1.5 - 2j, spec) for spec in ("", "12", ".2f", "+.1e", "^14g")], format(2j, "5"), format(97, "3c"), format(True, "5"), format(True)
[format("\xe9t\xe9", spec) for spec in ("5", ">5", "\u20ac^6", ".2", "05", "s")]
format(1, ".2")
format(1, "s")
format(1, ",x")
format(1, ",_")
format(1, ",,")
format(1, "z")
format(1, "+c")
format(-1, "c")
format(1, "dd")
format(1.0, "d")
format(1.0, ".")
format(1.0, ",n")
format("a", "d")
format("a", "+")
format("a", "=3")
format("a", ",")
format("a", "#")
format(1j, "05")
format(1j, "%")
format(1, "9" * 30)
format([], "3")
"{} {!r:>5} {{}} {:{}.{}f}".format(1, "a", 2.5, 6, 2), "{0[1]}{0[k]}{x.real}{0!a}".format({1: "\xe9", "k": 3}, x=4), "{a}".format_map({"a": None})
"{".format()
"}".format()
"{0".format()
"{} {0}".format(1)
"{0} {}".format(1)
"{1}".format(1)
"{a}".format()
"{!x}".format(1)
"{!rr}".format(1)
"{:{:{}}}".format(1, 2, 3)
"{0.}".format(1)
"{0[0]x}".format([1])
"{}".format_map({})
"{:".format(1)
"{0[}".format(1)
"%5d|%-5d|%05d|%+d|% d|%.3d|%#x|%#o|%X|%i|%u|%ld" % (1, 2, -3, 4, 5, 6, 255, 8, 255, 2.9, True, 2**70)
"%f|%.2e|%g|%#g|%010.2f|%-8.1f|%G|%05f" % (1, 12345.678, 1e-5, 1.0, -3.14159, 2.0, 1e20, float("inf"))
"%s|%r|%a|%5.2s|%-4c|%c|%%|%*d|%-*d|%.*f|%05s" % ("\xe9", "\xe9", "\xe9", "\xe9tat", 8364, "x", 4, 1, -4, 2, 1, 2.55, "a"), "%(a)s %(b(c))03d" % {"a": (1,), "b(c)": 2}, "%s" % [1], "" % {}
"%d" % "a"
"%x" % 1.0
"%f" % "a"
"%s %s" % (1,)
"%s" % (1, 2)
"" % 1
"%(a)s" % 1
"%(a" % {}
"%" % ()
"\xe9%y" % 1
"%c" % "ab"
"%c" % 1.0
"%c" % 0x110000
"%*d" % ("a", 1)
"%b" % 1
b"%s|%b|%a|%r|%c|%c|%4d|%.1f|%-3s|" % (b"\xff", bytearray(b"a"), "\xe9", 1, 65, b"b", 7, 2.25, memoryview(b"m")), bytearray(b"%(k)x") % {b"k": 255}
b"%s" % "a"
b"%c" % 256
b"%c" % b"ab"
b"" % 1
list(string.Formatter().parse("a{0!r:>{w}}b{{{}")), string.Formatter().format("{0[1]}{x.imag:3}", "ab", x=2)
""")
