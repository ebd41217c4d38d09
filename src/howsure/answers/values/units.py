"""Units, by their symbols and by their names in each language."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from howsure.answers.languages import EDGE, Language, fold
from howsure.answers.languages.language import any_of
from howsure.answers.values.cursor import Cursor
from howsure.answers.values.records import Unit

_UNCONVERTIBLE = ("money", "era")
# Between them, these bring out every plural form.
_COUNTS = (1, 2, 5, 11, 1.5)
_WORD = re.compile(r"[ -]?([^\W\d_]{4,30})")


class _Table:
    def __init__(self) -> None:
        self.by_name: dict[str, Unit] = {}
        self.by_symbol: dict[str, Unit] = {}
        for measure, units in tomllib.loads(files(__package__).joinpath("units.toml").read_text("utf-8")).items():
            for name, (size, symbols, *more) in units.items():
                if measure in _UNCONVERTIBLE:
                    unit = Unit(name, measure, more[0] if more else name, size)
                else:
                    unit = Unit(name, measure, measure, size, *more)
                self.by_name[name] = unit
                self.by_symbol |= dict.fromkeys(symbols.split(), unit)
        self.symbol = re.compile(
            rf"[ -]?({any_of(self.by_symbol)})(?![A-Za-zà-ɏ\u1e00-\u1eff'^]|(?<=[A-Za-z])\d{{3}}|(?<=[$€£¥₹])\d)"
        )
        currencies = (symbol for symbol, unit in self.by_symbol.items() if unit.measure in _UNCONVERTIBLE)
        self.currency_before = re.compile(rf"(?<![A-Za-z])({any_of(currencies)}|Rs)\.? ?-?$")


unit_table = cache(_Table)


class _Names:
    def __init__(self, language: Language) -> None:
        units = unit_table().by_name
        self.units = _cldr_names(language) | {word: units[name] for word, name in language.tables["units"].items()}
        self.stems = {language.stem(word): unit for word, unit in self.units.items() if " " not in word}
        self.name = re.compile(f"[ -]?({any_of(self.units)}){EDGE}")


_names = cache(_Names)


def _cldr_names(language: Language) -> dict[str, Unit]:
    from babel import Locale
    from babel.units import UnknownUnitError, format_unit

    locale = Locale(language.code)
    names: dict[str, Unit] = {}
    counts = {locale.plural_form(count): count for count in _COUNTS}.values()
    for unit in unit_table().by_name.values():
        try:
            written = (
                [] if unit.measure in _UNCONVERTIBLE else [format_unit(n, unit.name, locale=locale) for n in counts]
            )
        except UnknownUnitError:
            continue
        for form in written:
            # Forms with no number, or with words before it, are not names.
            if name := re.fullmatch(r"\d[\d.,]*\s?(\D+)", form):
                names.setdefault(fold(" ".join(name[1].split())), unit)
    return names


def take_unit(cursor: Cursor) -> Unit | None:
    language, names = cursor.language, _names(cursor.language)
    name = names.name.match(cursor.folded, cursor.at)
    symbol = unit_table().symbol.match(cursor.text, cursor.at)
    if name and (not symbol or name.end() >= symbol.end()):
        cursor.at = name.end()
        return names.units[name[1]]
    if symbol:
        cursor.at = symbol.end()
        return unit_table().by_symbol[symbol[1]]
    # CLDR lists few of the cases that a noun may take.
    word = None if language.code == "en" else _WORD.match(cursor.folded, cursor.at)
    if word and (unit := names.stems.get(language.stem(word[1]))):
        cursor.at = word.end()
        return unit
    return None


def currency_before(cursor: Cursor, start: int) -> tuple[Unit, int] | None:
    """With where its sign begins."""
    table = unit_table()
    match = table.currency_before.search(cursor.text, max(cursor.floor, start - 6), start)
    if not match:
        return None
    # The language may have its own reading of a sign, as Chinese has of ¥.
    own = cursor.language.tables["units"].get(match[1].lower())
    return table.by_name[own] if own else table.by_symbol.get(match[1], table.by_name["inr"]), match.start()
