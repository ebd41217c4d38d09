"""Guess the next tokens of a reply. A guess is only ever checked, so a wrong one costs time and nothing else."""

from collections.abc import Sequence

# More tokens of context give a better guess, and fewer give a guess more often.
_CONTEXTS = (3, 2, 1)


class Guesser:
    """Remembers what followed each few tokens in a prompt and in its replies, since replies echo both."""

    def __init__(self, prompt: Sequence[int]) -> None:
        self._next: dict[tuple[int, ...], int] = {}
        self.learn(prompt, len(prompt))

    def learn(self, tokens: Sequence[int], newest: int) -> None:
        for size in _CONTEXTS:
            for at in range(max(size, len(tokens) - newest), len(tokens)):
                self._next[tuple(tokens[at - size : at])] = tokens[at]

    def guess(self, reply: Sequence[int], most: int) -> list[int]:
        tokens = tuple(reply[-_CONTEXTS[0] :])
        for size in _CONTEXTS:
            if len(tokens) >= size and tokens[-size:] in self._next:
                return self._follow(tokens[-size:], min(most, 2 * size))
        return []

    def _follow(self, context: tuple[int, ...], count: int) -> list[int]:
        guesses: list[int] = []
        while len(guesses) < count and (token := self._next.get(context)) is not None:
            guesses.append(token)
            context = (*context, token)[-_CONTEXTS[0] :]
        return guesses
