"""The names of the output's columns, and those that `--columns` chooses."""

from collections.abc import Collection, Sequence

from gdcli.errors import UsageError, listing, shorten

_ADDED_BY = {
    "probability_": "--probabilities",
    "reason_": "--reasons N",
    "points_": "--why",
    "base_points": "--why",
    "score": "--why",
    "lower": "--interval",
    "upper": "--interval",
}


def make_room(names: Sequence[str], added: Collection[str]) -> list[str]:
    """The input's names. A script that asks for `prediction` must get the new one."""
    added, taken = set(added), {*names, *added}

    def free(name: str) -> str:
        while name in taken:
            name = f"input_{name}"
        taken.add(name)
        return name

    return [free(name) if name in added else name for name in names]


def output_columns(names: Sequence[str], lists: str | Sequence[str]) -> dict[str, int]:
    """Each new name's place in `names`, from lists such as `id,Survived=prediction` or `1,2`."""
    places = {str(place + 1): place for place in range(len(names))}
    places |= {name.casefold(): place for place, name in reversed(list(enumerate(names)))}
    places |= {name: place for place, name in enumerate(names)}

    def find(name: str) -> int | None:
        return places.get(name, places.get(name.casefold()))

    chosen: dict[str, int] = {}
    for text in [lists] if isinstance(lists, str) else lists:
        # A name may hold a comma or an equals sign itself.
        renamed, _, source = text.partition("=")
        is_one = find(text) is not None or ("," not in renamed and find(source) is not None)
        for item in map(str.strip, [text] if is_one else text.removesuffix(",").split(",")):
            new, old = "", item
            if find(item) is None and "=" in item:
                new, old = map(str.strip, item.split("=", 1))
            if (place := find(old)) is None:
                raise _no_such_column(old, names, is_reversed=find(new) is not None)
            if (new := new or names[place]) in chosen:
                raise UsageError(f"--columns names '{shorten(new)}' twice.")
            chosen[new] = place
    return chosen


def _no_such_column(name: str, names: Sequence[str], is_reversed: bool) -> UsageError:
    hint = f"Its columns are {listing(names, 40)}."
    if option := next((o for start, o in _ADDED_BY.items() if name.startswith(start)), None):
        hint = f"{option} adds such columns. {hint}"
    elif is_reversed:
        hint = "The new name comes first, as in Survived=prediction."
    return UsageError(f"--columns: the output has no column '{shorten(name)}'.", hint)
