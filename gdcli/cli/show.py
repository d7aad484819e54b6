"""`gdcli show`."""

import click

from gdcli.api.model import load
from gdcli.boosting.model.scorecard import build_scorecard
from gdcli.cli.options.shared import FILE, Plots, plot_options, style_options
from gdcli.cli.pipes import given_or_piped
from gdcli.saving import check_outputs
from gdcli.views.charts.boost.scorecard_pictures import scorecard_animation
from gdcli.views.formats import Style
from gdcli.views.model.scorecard import ScorecardRecords, scorecard_blocks
from gdcli.views.output import write_lines, write_report
from gdcli.views.records import record_lines

EXAMPLES = """\b
Examples:
  gdcli show model.json
  gdcli show model.json --save-plot points.png
"""


@click.command(epilog=EXAMPLES)
@click.argument("model_file", type=FILE, required=False, metavar="MODEL")
@plot_options
@style_options()
def show(model_file: str | None, plots: Plots, style: Style) -> None:
    """Print MODEL as a scorecard: the points that each range or value adds."""
    model_file = given_or_piped(model_file)
    check_outputs({"--save-plot": plots.save_plot}, [model_file])
    model = load(model_file).ensemble
    scorecard = build_scorecard(model)
    animation = scorecard_animation(model, scorecard)
    plots.save(animation)
    if style.is_report:
        write_report(scorecard_blocks(model, scorecard), style)
    else:
        write_lines(record_lines(ScorecardRecords(model, scorecard), style))
    plots.show(animation, style)
