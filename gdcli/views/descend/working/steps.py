"""The first epochs of a run, line by line."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gdcli.data.columns import Amount
from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.optimizers.stepping import Safeguard
from gdcli.descent.optimizers.sweeps import Sweep
from gdcli.descent.rates.kinds import Schedule
from gdcli.descent.run import negated
from gdcli.descent.trace import Trace
from gdcli.descent.worksheet import exact_value
from gdcli.views.descend.epochs import SAFEGUARDS
from gdcli.views.descend.notation import Notation, slope_name
from gdcli.views.descend.working.directions import direction_blocks
from gdcli.views.descend.working.methods import (
    ALONG_DIRECTION,
    WITH_GRADIENT,
    is_negated,
    method_blocks,
    method_text,
)
from gdcli.views.descend.working.rows import batch_blocks, row_blocks
from gdcli.views.descend.working.searches import halving_blocks, search_blocks
from gdcli.views.document import Block, Formulas, Heading, Maths, Paragraph
from gdcli.views.maths import indexed, joined, maths, name


@np.errstate(all="ignore")  # the last steps of a run that diverges overflow
def working_blocks(outcome: Outcome, trace: Trace, precision: int) -> list[Block]:
    if not trace.first:
        return []
    working = _Working(outcome, trace, precision)
    epochs = (block for epoch in trace.first for block in working.epoch_blocks(epoch))
    return [Heading("The update"), *method_blocks(outcome.run), *epochs]


class _Working:
    def __init__(self, outcome: Outcome, trace: Trace, precision: int) -> None:
        self._outcome, self._trace = outcome, trace
        self._problem, self._settings = outcome.run.problem, outcome.run.settings
        self._method = method_text(outcome.run)
        self._sign = -1 if self._method.step == WITH_GRADIENT else 1  # of the objective, as shown
        self._write = Notation(self._problem.formula.variables, precision)

    def epoch_blocks(self, recorded: Epoch) -> Iterator[Block]:
        exact = self._trace.exact or []
        epoch = exact[recorded.number - 1] if recorded.number <= len(exact) else recorded
        epoch = negated(epoch) if self._problem.maximize else epoch  # as the optimizer saw it
        yield Heading(f"Epoch {epoch.number}")
        yield from halving_blocks(recorded)
        if safeguard := self._trace.safeguards.get(epoch.number):
            yield Paragraph(f"Here {SAFEGUARDS[safeguard]}.")
        if safeguard is Safeguard.STAYED:
            return
        if isinstance(self._settings.rate, Schedule):
            rate = maths(
                "t = {},  α = {}", maths(str(epoch.number)), self._write.rate(epoch.move.rate)
            )
            yield Formulas([rate])
        if not isinstance(sweep := epoch.move.state, Sweep):
            yield from self._rows(epoch, range(self._problem.objective.rows))
            yield from self._step(epoch, self._write.shown, epoch.number)
        elif self._settings.batch:
            yield from self._batches(epoch, sweep, self._settings.batch)
        else:
            for index, step in zip(self._write.shown, sweep.steps, strict=False):
                yield from self._step(step, [index], epoch.number)
        yield Formulas(list(self._closing_lines(epoch)))

    def _batches(self, epoch: Epoch, sweep: Sweep, size: int) -> Iterator[Block]:
        """The first step in full, and the others in a table."""
        first, shown = sweep.steps[0], self._write.shown
        if len(sweep.rows[0]) == min(size, self._problem.objective.rows):
            yield from self._rows(first, sweep.rows[0])
        yield from self._step(first, shown, None)
        shown_steps = [negated(step) if self._sign < 0 else step for step in sweep.steps]
        count = -(-self._problem.objective.rows // size)
        yield from batch_blocks(sweep._replace(steps=shown_steps), count, self._write)
        ends = (
            (self._following(n, epoch.number), self._write.number(epoch.next[n])) for n in shown
        )
        yield Formulas([maths("{} = {}", *end) for end in ends])

    def _rows(self, step: Epoch, rows: Sequence[int]) -> Iterator[Block]:
        return row_blocks(self._problem, step.point, rows, self._write)

    def _step(self, step: Epoch, moved: Sequence[int], number: int | None) -> Iterator[Block]:
        write = self._write
        yield Formulas([self._gradient_line(step, index) for index in moved])
        if self._method.step == ALONG_DIRECTION:
            yield from direction_blocks(step.move, step.gradient, write)
        yield from search_blocks(self._problem, step, self._sign, write)
        yield Formulas([line for n in moved for line in self._update_lines(step, n, number)])

    def _gradient_line(self, step: Epoch, index: int) -> Maths:
        write = self._write
        slope = slope_name(write.variables, index)
        if len(write.variables) == 1:
            slope = maths("f'({})", write.number(step.point[0]))
        template = "{} = -{} = {}" if is_negated(self._outcome.run) else "{} = {} = {}"
        figure = write.number(self._sign * step.gradient[index])
        return maths(template, write.entry("g", index), slope, figure)

    def _update_lines(self, step: Epoch, index: int, number: int | None) -> Iterator[Maths]:
        write, move = self._write, step.move
        figures: dict[str, Amount] = {
            "g": self._sign * step.gradient[index],
            "d": -move.direction[index],
        }
        if self._method.memory:
            state: Any = move.state
            figures |= {k: v[index] if np.ndim(v) else v for k, v in state._asdict().items()}
        fields = {key: write.operand(figure) for key, figure in figures.items()}
        fields |= {key: write.setting(value) for key, value in self._settings.all_constants.items()}
        is_typed = bool(self._settings.fixed_rate)
        fields["rate"] = (
            write.setting(move.rate) if is_typed else write.rate(move.rate, is_operand=True)
        )
        for key, formula in self._method.memory:
            result = write.number(figures[key])
            yield maths(f"{{}} = {formula} = {{}}", write.entry(key, index), result, **fields)
        ends = write.number(step.point[index]), write.number(step.next[index])
        following = self._following(index, number)
        yield maths(f"{{}} = {{}} {self._method.step} = {{}}", following, *ends, **fields)

    def _following(self, index: int, number: int | None) -> Maths:
        variable = self._write.variables[index]
        return indexed(variable, number) if number else maths("next {}", name(variable))

    def _closing_lines(self, epoch: Epoch) -> Iterator[Maths]:
        write = self._write
        if len(epoch.point) == 1:
            ends = write.number(epoch.next[0]), write.operand(epoch.point[0])
            yield maths("error = |{} - {}| = {}", *ends, write.number(epoch.error))
        else:
            yield maths("error = length of the step = {}", write.number(epoch.error))
        if (reached := self._value_after(epoch)) is not None:
            place = maths("f({})", joined(", ", [write.number(x) for x in epoch.next]))
            yield maths("{} = {}", place if write.shows_all else maths("f"), write.number(reached))

    def _value_after(self, epoch: Epoch) -> Amount | None:
        if (exact := exact_value(self._problem, epoch.next)) is not None:
            return exact
        if epoch.number < len(self._trace):
            return float(self._trace.values[epoch.number])
        return self._outcome.value if self._outcome.ends_with_value else None
