"""Every kind of block, and the notation of formulas, as each writer spells it."""

import io
from fractions import Fraction

import pytest
from rich.console import Console

from gdcli.views import maths as m
from gdcli.views.document import (
    Conclusion,
    Facts,
    Formulas,
    Heading,
    Matrix,
    Paragraph,
    Preformatted,
    ReportTable,
)
from gdcli.views.output import Format, Style, report_lines
from gdcli.views.writers.terminal import print_report

HESSIAN = [[m.number(2), m.number(-1)], [m.number(-1), m.number(Fraction(1, 3))]]
BLOCKS = [
    Facts([("Function", m.maths("f = {}", m.name("x"))), ("Rate", "5% a_b")]),
    Heading("Round #1"),
    Formulas([m.maths("α = 1/2 × ln({})", m.number(Fraction(8, 3))), m.number(1.5e-7)]),
    Matrix(m.matrix(m.name("H"), HESSIAN)),
    Preformatted(["if a < 1:", "  ``` yes"]),
    ReportTable.of(["n", "rule", "w"], [[1, "a|b", Fraction(3, 11)], [20, "c", -0.126]]),
    Paragraph("Two *stars*"),
    Conclusion("too slow", "Try & see.", False),
    Conclusion("", "Done.", True),
]
WRITTEN = {
    Format.TABLE: """\
Function  f = x
Rate      5% a_b

Round #1
  α = 1/2 × ln(8/3)
  1.5e-07
  H = [  2   -1 ]
      [ -1  1/3 ]

  if a < 1:
    ``` yes

 n  rule      w
 1  a|b    3/11
20  c     -0.13

Two *stars*

Result: too slow. Try & see.

Result: Done.""",
    Format.MARKDOWN: r"""- **Function:** `f = x`
- **Rate:** 5% a\_b

### Round \#1

```math
\begin{aligned}
&\alpha = \tfrac{1}{2} \times \ln(\frac{8}{3}) \\
&1.5 \times 10^{-7}
\end{aligned}
```

```math
H = \begin{bmatrix} 2 & -1 \\ -1 & \frac{1}{3} \end{bmatrix}
```

````text
if a < 1:
  ``` yes
````

| n | rule | w |
| ---: | --- | ---: |
| 1 | a\|b | 3/11 |
| 20 | c | -0.13 |

Two \*stars\*

**Result: too slow.** Try \& see.

**Result:** Done.""",
    Format.LATEX: r"""

\textbf{Function:} $f = x$\\
\textbf{Rate:} 5\% a\_b

\subsection*{Round \#1}

\quad $\displaystyle \alpha = \tfrac{1}{2} \times \ln(\frac{8}{3})$\par
\quad $\displaystyle 1.5 \times 10^{-7}$\par

\quad $\displaystyle H = \begin{bmatrix} 2 & -1 \\ -1 & \frac{1}{3} \end{bmatrix}$\par

{\setlength{\parskip}{0pt}\medskip
\hspace*{1.0em}if a \textless{} 1:\par
\hspace*{2.0em}\textasciigrave{}\textasciigrave{}\textasciigrave{} yes\par
}

\begin{tabular}{rlr} \hline n & rule & w \\ \hline
$1$ & a\textbar{}b & $3/11$ \\
$20$ & c & $-0.13$ \\
\hline \end{tabular}\par

Two {*}stars{*}

\textbf{Result: too slow.} Try \& see.

\textbf{Result:} Done.

\end{document}""",
}


@pytest.mark.parametrize("form", WRITTEN)
def test_every_block(form):
    written = "\n".join(report_lines(BLOCKS, Style(form, precision=2)))
    assert written.rpartition(r"\begin{document}")[2] == WRITTEN[form]


@pytest.mark.parametrize(
    ("typed", "tex"),
    [
        ("(x+1)/(x^2+3)", r"\frac{x + 1}{x^{2} + 3}"),
        ("2x^2 - (x-1)", r"2 x^{2} - \left(x - 1\right)"),
        ("(x+3)(x-2)", r"\left(x + 3\right) \left(x - 2\right)"),
        ("2*3^x + x*age", r"2 \cdot 3^{x} + x \cdot \mathit{age}"),
        ("(x/2)*y + x*(y/2)", r"\frac{x}{2} \cdot y + x \cdot \frac{y}{2}"),
        ("x*(y+1)^2 + x*y^2", r"x \left(y + 1\right)^{2} + x \cdot y^{2}"),
        ("x*y*(x-1) + 2*(1/x)", r"x \cdot y \left(x - 1\right) + 2 \cdot \frac{1}{x}"),
        ("(-x)^2 + (x^2)^3", r"\left(-x\right)^{2} + \left(x^{2}\right)^{3}"),
        ("-(x+1) + 1e-7^x", r"-\left(x + 1\right) + \left(1 \times 10^{-7}\right)^{x}"),
        ("sqrt(x) + cbrt(x) + abs(x)", r"\sqrt{x} + \sqrt[3]{x} + \left|x\right|"),
        ("asin(x) + max(x, pi)", r"\arcsin\left(x\right) + \max\left(x, \pi\right)"),
        ("sigmoid(θ1) + w_0^2", r"\mathrm{sigmoid}\left(\theta_{1}\right) + w_{0}^{2}"),
    ],
)
def test_expressions_in_tex(gdcli, typed, tex):
    report = gdcli("descend", typed, "--epochs", 1, "--format", "latex", exits=(0, 3)).stdout
    assert f" = {tex}$" in report


def on_terminal(blocks, width):
    console = Console(file=io.StringIO(), width=width)
    print_report(blocks, 2, False, console)
    return [line.rstrip() for line in console.file.getvalue().splitlines()]


def test_a_terminal_shows_what_a_pipe_gets():
    shown = [line for line in on_terminal(BLOCKS, 80) if "─" not in line]
    assert shown == WRITTEN[Format.TABLE].splitlines()


@pytest.mark.parametrize("width", range(18, 60, 3))
def test_no_line_breaks_between_a_name_and_its_value(width):
    text = "The minimum ahead is at x = -0.5, y ≈ 12, where f = -6.25."
    blocks = [Paragraph(text), Facts([("End", text)]), Conclusion("limit", text, True)]
    lines = on_terminal(blocks, width)
    assert max(map(len, lines)) <= width
    assert " ".join(lines).split() == f"{text} End {text} Result: limit. {text}".split()
    for tie in ("x = -0.5,", "y ≈ 12,", "f = -6.25."):
        assert sum(tie in line for line in lines) == 3


def test_latex_ties_a_name_to_its_value():
    assert "at x~=~1, so" in report_lines([Paragraph("at x = 1, so")], Style(Format.LATEX))


def test_a_latex_table_is_cut_to_fit_the_page_and_loses_no_cell():
    headers = ["n", *(f"column {number}" for number in range(9)), "words"]
    rows = [[n, *range(100 * n, 100 * n + 9), "w" * 50] for n in range(1, 31)]
    written = "\n".join(report_lines([ReportTable.of(headers, rows)], Style(Format.LATEX)))
    pieces = [piece.splitlines() for piece in written.split(r"\begin{tabular}")[1:]]
    assert [sum(line.startswith("$") for line in piece) for piece in pieces] == [25, 5, 25, 5]
    assert pieces[0][0].startswith("{rrrrrrrrr} \\hline n & column 0 &")
    assert pieces[2][0].startswith(r"{rr>{\raggedright\arraybackslash}p{21.0em}}")
    assert pieces[3][5] == f"$30$ & $3008$ & {'w' * 50} \\\\"


def test_a_long_table_on_a_terminal_keeps_its_two_ends():
    lines = on_terminal([ReportTable(["n"], 70, lambda n: [n + 1])], 40)
    assert [line.strip() for line in lines[2:-1]] == [
        *map(str, [*range(1, 21), "⋮", *range(61, 71)])
    ]
    assert lines[-1] == "40 rows are hidden; --all shows them."


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (40, ["n  rule               train error", "1  a thickness < 2.5         0.25"]),
        (
            27,
            [
                "                      train",
                "n  rule               error",
                "1  a thickness < 2.5   0.25",
            ],
        ),
        (
            19,
            [
                "              train",
                "n  rule       error",
                "1  a           0.25",
                "   thickness",
                "   < 2.5",
            ],
        ),
    ],
)
def test_a_narrow_terminal_wraps_headers_first_and_never_inside_a_word(width, lines):
    table = ReportTable.of(["n", "rule", "train error"], [[1, "a thickness < 2.5", 0.25]])
    assert [line for line in on_terminal([table], width) if "─" not in line] == lines


def test_greek_names_are_letters():
    assert [m.name(name).tex for name in ("theta", "beta_1", "λ")] == [
        r"\theta",
        r"\beta_{1}",
        r"\lambda",
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("节", r"\text{节}"), ("[U+0024]", "U+0024")],
    ids=["Han", "a typed code"],
)
def test_markdown_keeps_a_name_in_any_script(name, expected):
    lines = report_lines([Formulas([m.name(name)])], Style(Format.MARKDOWN))
    assert expected in "".join(lines)


def test_the_label_of_a_compared_run_stays_text_in_markdown(gdcli):
    report = gdcli("descend", "x^2", "--lr", "2*0.1*t,0.1", "--epochs", 2, "--format", "markdown")
    assert "\n" + r"- **lr=2\*0.1\*t:** " in report.stdout


def test_control_codes_in_a_label_are_spelled_out():
    blocks = [Facts([("x0=a\x1b[31m=1", "one"), ("x0=2", "two")])]
    expected = [r"x0=a\x1b[31m=1  one", "x0=2            two"]
    assert list(report_lines(blocks, Style(Format.TABLE))) == expected
    assert on_terminal(blocks, 80) == expected


def test_control_codes_in_a_run_are_spelled_out_in_text_lines(gdcli):
    starts = ["--x0", "a\x07=1", "--x0", "a\x07=2"]
    lines = gdcli("descend", "`a\x07`^2", *starts, "--epochs", 1, "--format", "text").stdout
    assert [line.split("\t")[0] for line in lines.splitlines()] == [r"x0=a\x07=1", r"x0=a\x07=2"]


def test_facts_line_up_after_a_label_in_wide_characters():
    lines = report_lines([Facts([("東京", "a"), ("Bandung", "b")])], Style())
    assert list(lines) == ["東京     a", "Bandung  b"]
