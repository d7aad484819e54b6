"""Parameters that only shift a wave. They are kept within half a turn, or they would drift far."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.fitting.starts.waves import WAVES, angles_in
from gdcli.expression.derivative import gradient
from gdcli.expression.numeric.program import Program, array_program
from gdcli.expression.tree import ONE, Node, apply, names_in, rewrite, symbol


class Phases:
    """The p of sin(w*x + p) is kept near 0, and the m of sin(w*(x - m)) near the first x."""

    def __init__(self, root: Node, names: Sequence[str], data: Mapping[str, Floats]) -> None:
        outside_waves = names_in(rewrite(root, lambda node: ONE if node.op in WAVES else node))
        self._programs: dict[int, Program] = {}
        for place, name in enumerate(names):
            angles = [angle for angle in angles_in(root) if name in names_in(angle)]
            speeds = [gradient(angle, [name])[0] for angle in angles]
            depends_on = {*names_in(*speeds)}
            if name not in outside_waves and depends_on <= {*names} - {name}:
                is_a_time = depends_on and {*names_in(angles[0])} <= {*names, *data}
                offset = apply("/", angles[0], speeds[0]) if is_a_time else symbol(name)
                self._programs[place] = array_program([offset, *speeds], [*names, *data])
        self.places = list(self._programs)
        self._first_row = [values.min() for values in data.values()] if self.places else []

    def wrapped(self, points: Floats) -> Floats:
        points = points.copy()
        for place, offset, turn in self._turns(points):
            points[:, place] -= np.nan_to_num(turn * np.round(offset / turn))
        return points

    def half_turned(self, point: Floats) -> Iterator[Floats]:
        for place, _, turn in self._turns(point[None]):
            yield point + np.where(np.arange(len(point)) == place, turn / 2, 0)

    def _turns(self, points: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """How far each phase is from its home, and its whole turn. NaN if its waves share none."""
        for place, program in self._programs.items():
            offset, *speeds = np.broadcast_arrays(*program(1, *points.T, *self._first_row))
            slowest = np.abs(speeds).min(axis=0)
            are_harmonics = (speeds / slowest % 1 == 0).all(axis=0)
            yield place, offset, np.where(are_harmonics, 2 * np.pi / slowest, np.nan)
