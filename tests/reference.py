"""Write docs/reference.md from --help: python -m tests.reference"""

from click.testing import CliRunner

from gdcli.cli.main import COMMANDS, cli
from tests.support import ROOT

PAGE = ROOT / "docs" / "reference.md"


def reference():
    parts = ["# Command reference\n\nGenerated from `--help` by `python -m tests.reference`.\n"]
    for words in ([], *([command] for command in COMMANDS)):
        result = CliRunner().invoke(cli, [*words, "--help"], prog_name="gdcli", terminal_width=96)
        parts.append(f"## {' '.join(['gdcli', *words])}\n\n```text\n{result.stdout}```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
