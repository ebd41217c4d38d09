"""The units beside a number, since 3 hours and 3 days are different answers."""

import re

from howsure.answers.values import NUMBER, canonical_number

# The spellings of one unit are joined by slashes.
_UNITS = """
    second/sec minute/min hour/hr/h day week month year decade century/centuries
    millimeter/millimetre/mm centimeter/centimetre/cm meter/metre/m kilometer/kilometre/km
    inch/inches foot/feet/ft yard mile milligram/mg microgram/mcg gram/g kilogram/kg/kilo ounce/oz ton/tonne
    milliliter/millilitre/ml liter/litre/l gallon cup kb mb gb tb k/thousand b/bn/billion
    celsius/°c fahrenheit/°f kelvin ad/ce bc/bce dollar/$/usd cent euro/€/eur pound/£/gbp/lb percent/%
"""
_NAMES = {spelling: unit for unit in _UNITS.split() for spelling in unit.split("/")}
_QUANTITY = re.compile(rf"([$€£]?)({NUMBER.pattern}) ?(?:degrees )?(%|°?[A-Za-z]*)")
_EDGE = 200


def units_of(value: str, text: str) -> frozenset[str]:
    """Those of the value's last mention near the end of the text, or else near its start."""
    for part in (text[-_EDGE:], text[:_EDGE]):
        for before, number, after in reversed(_QUANTITY.findall(part)):
            if canonical_number(number) == value:
                spellings = (before, after.lower(), after.lower().removesuffix("s"))
                return frozenset(_NAMES[spelling] for spelling in spellings if spelling in _NAMES)
    return frozenset()
