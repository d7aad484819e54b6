"""What `gdcli.boost` returns."""

from dataclasses import dataclass
from typing import Any

from gdcli.api.model import Model
from gdcli.boosting.result import TrainingResult
from gdcli.errors import DataError
from gdcli.views.boost.conclusion import conclusion
from gdcli.views.boost.records import TrainingRecords
from gdcli.views.boost.report import result_line, training_blocks
from gdcli.views.formats import DEFAULT_PRECISION, Format, Style
from gdcli.views.output import report_lines
from gdcli.views.records import as_dict


@dataclass(frozen=True, eq=False, repr=False)
class Trained(TrainingResult):
    """A finished training: its `rounds`, its `model`, and how that does on `unseen` rows."""

    precision: int = DEFAULT_PRECISION

    @property
    def has_answer(self) -> bool:
        """Whether there is a model, so that the command would exit with 0."""
        return bool(self.rounds)

    @property
    def message(self) -> str:
        return conclusion(self).message

    @property
    def model(self) -> Model:
        if not self.has_answer:
            raise DataError(self.message)
        return Model(self.ensemble)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_dict(TrainingRecords(self))

    def __str__(self) -> str:
        """The report, as the command prints it."""
        blocks = training_blocks(self, self.precision)
        return "\n".join(report_lines(blocks, Style(Format.TABLE, self.precision)))

    def __repr__(self) -> str:
        return result_line(self, self.precision)

    def _repr_html_(self) -> str:
        from gdcli.views.charts.boost.pictures import training_animation
        from gdcli.views.notebook import notebook_page

        animation = training_animation(self) if self.has_answer else None
        return notebook_page(training_blocks(self, self.precision), animation, self.precision)
