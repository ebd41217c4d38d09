"""Numbers, quantities, dates, times and formulas: finding them in text, and comparing them."""
