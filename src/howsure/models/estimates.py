"""An estimate of cost is a ceiling, or says that it is not."""

import warnings
from collections.abc import Sequence

NO_REPLY_LIMIT = "Without `max_tokens=` a reply has no limit, and a reasoning model's can take thousands of tokens."


def warn_unless_ceiling(left_out: Sequence[str]) -> None:
    if left_out:
        warnings.warn(f"This estimate is no ceiling. {' '.join(left_out)}", stacklevel=2)
