"""A fitted equation, as `Descent.fit` and `gdcli.load` give it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from gdcli.api.saved import Saved
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import Notify, UsageError
from gdcli.expression.printer import to_text
from gdcli.fitting.fit import FittedEquation, check_can_be_saved
from gdcli.fitting.fit_file import dump_fit
from gdcli.predict.fitted import FitPredictor
from gdcli.predict.options import PredictOptions
from gdcli.predict.predicted import Predictor
from gdcli.views.formats import DEFAULT_PRECISION

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Animation
    from gdcli.views.document import Block
    from gdcli.views.records import Records


@dataclass(frozen=True, repr=False)
class Fit(Saved):
    """`predict` takes `interval`, `top` and `columns`."""

    equation: FittedEquation

    @classmethod
    def of(cls, outcome: Diagnosis) -> Self:
        check_can_be_saved(outcome.run.problem.formula)
        if not outcome.has_answer:
            message = f"The run has no answer to use: its verdict is {outcome.verdict}."
            raise UsageError(message, "Its message says what to try.")
        return cls(FittedEquation.of(outcome))

    def __repr__(self) -> str:
        return f"<Fit of {to_text(self.equation.left)} = {to_text(self.equation.right)}>"

    @property
    def parameters(self) -> dict[str, float]:
        return dict(self.equation.parameters)

    @property
    def standard_errors(self) -> dict[str, float]:
        """NaN for a parameter that the data could not pin down."""
        errors = self.equation.quality.standard_errors
        return dict(zip(self.equation.parameters, errors, strict=True))

    def blocks(self, precision: int = DEFAULT_PRECISION, brief: bool = False) -> "Iterator[Block]":
        from gdcli.views.descend.saved_fit import fit_blocks

        return fit_blocks(self.equation, precision)

    def animation(self) -> "Animation":
        from gdcli.views.charts.equation import equation_animation

        return equation_animation(self.equation)

    def records(self) -> "Records":
        from gdcli.views.descend.saved_fit import FitRecords

        return FitRecords(self.equation)

    def _predictor(self, options: PredictOptions, notify: Notify) -> Predictor:
        return FitPredictor(self.equation, options, notify)

    def _dump(self) -> str:
        return dump_fit(self.equation)
