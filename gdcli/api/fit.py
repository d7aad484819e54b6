"""A fitted equation, as `Descent.fit` and `gdcli.load` give it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeVar

from gdcli.api.saved import Saved
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import Notify, UsageError
from gdcli.expression.printer import to_text
from gdcli.fitting.fit import Fits, FittedEquation, check_can_be_saved, dump_fits
from gdcli.predict.fitted import FitPredictor
from gdcli.predict.options import PredictOptions
from gdcli.predict.predicted import Predictor
from gdcli.views.text import DEFAULT_PRECISION

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Animation
    from gdcli.views.document import Block
    from gdcli.views.records import Records

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Fit(Saved):
    """`predict` takes `interval`, `solve`, `top` and `columns`."""

    fits: Fits

    @classmethod
    def of(cls, outcomes: Mapping[str, Diagnosis], by: str | None = None) -> Self:
        """Of the groups that have an answer."""
        first = next(iter(outcomes.values()))
        check_can_be_saved(first.run.problem.formula)
        equations = {label: FittedEquation.of(x) for label, x in outcomes.items() if x.has_answer}
        if not equations:
            message = f"The run has no answer to use: its verdict is {first.verdict}."
            raise UsageError(message, "Its message says what to try.")
        return cls(Fits(equations, by))

    def __repr__(self) -> str:
        fit, by = self.fits.first, f" by {self.fits.by}" if self.fits.by else ""
        return f"<Fit of {to_text(fit.left)} = {to_text(fit.right)}{by}>"

    @property
    def groups(self) -> dict[str, "Fit"]:
        """Each group's fit, whose `predict` needs no column of groups."""
        equations = self.fits.equations.items() if self.fits.by else ()
        return {label: Fit(Fits({"": equation})) for label, equation in equations}

    @property
    def parameters(self) -> dict[str, float]:
        """A group's own parameter is named as in Vm[treated]."""
        return self._by_name(lambda fit: fit.parameters.values())

    @property
    def standard_errors(self) -> dict[str, float]:
        """NaN for a parameter that the data could not pin down."""
        return self._by_name(lambda fit: fit.quality.standard_errors)

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None]:
        """At 95%. None for a parameter that has no standard error."""
        return self._by_name(lambda fit: fit.quality.intervals([*fit.parameters.values()]).values())

    def blocks(self, precision: int = DEFAULT_PRECISION, brief: bool = False) -> "Iterator[Block]":
        from gdcli.views.descend.fits import fit_blocks

        return fit_blocks(self.fits, precision)

    def animation(self) -> "Animation":
        from gdcli.views.charts.equation import saved_animation

        return saved_animation(self.fits)

    def records(self) -> "Records":
        from gdcli.views.descend.fits import fit_records

        return fit_records(self.fits)

    def _by_name(self, figures: Callable[[FittedEquation], Iterable[T]]) -> dict[str, T]:
        return {
            f"{name}[{label}]" if label and name not in fit.quality.shared else name: value
            for label, fit in self.fits.equations.items()
            for name, value in zip(fit.parameters, figures(fit), strict=True)
        }

    def _predictor(self, options: PredictOptions, notify: Notify) -> Predictor:
        return FitPredictor(self.fits, options, notify)

    def _dump(self) -> str:
        return dump_fits(self.fits)
