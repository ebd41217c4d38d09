"""Tables, bars and figures for the terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from howsure.cli.terminal import literal, out

_BAR_WIDTH = 16


def table_of(*headers: str, justify: str = "right") -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, header in enumerate(headers):
        table.add_column(literal(header), justify="right" if place and justify == "right" else "left", overflow="fold")
    return table


def bar_grid(*, wrap: bool = False) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(min_width=_BAR_WIDTH)
    table.add_column(justify="right", min_width=4)
    cut = "crop" if out.options.ascii_only else "ellipsis"
    table.add_column(no_wrap=not wrap, overflow="fold" if wrap else cut, max_width=out.width - _BAR_WIDTH - 7)  # type: ignore[arg-type]
    return table


def add_bar(table: Table, share: float, label: Text, style: str, shown: str | None = None) -> None:
    full, empty = "#." if out.options.ascii_only else "█░"
    filled = max(share >= 0.005, round(min(share, 1) * _BAR_WIDTH))
    bar = Text.assemble((full * filled, style), (empty * (_BAR_WIDTH - filled), "dim"))
    table.add_row(bar, shown or f"{share:.0%}", label)
