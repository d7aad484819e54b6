"""The options for pictures."""

from gdcli.api.presentation import Drawn, Plots
from gdcli.cli.options import declared

__all__ = ["Drawn", "Plots", "plot_options"]

plot_options = declared(plots=Plots)
