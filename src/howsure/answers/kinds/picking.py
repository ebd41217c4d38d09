"""Which of a question's options or labels a reply picks."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from howsure.answers.languages import Language, fold
from howsure.answers.offered import LETTERED
from howsure.answers.said import Said, unmarked
from howsure.answers.statements import stated_label
from howsure.answers.terms import NEGATED, Term, opposite_of, terms_of_phrase
from howsure.answers.tokens import plain, sentences, tokens

Picked = tuple[str, ...]

_LETTER = re.compile(
    r"(?<![A-Za-zÀ-ÿ\d'°/.&-])[A-Z](?![A-Za-zÀ-ÿ\d'(+#&]|-\w|\.[A-Z])|(?<=\()[a-z](?=\))|(?<=[A-Z]/)[A-Z]\b"
)
_ONLY_LETTER = re.compile(r"[\W_]*(?:(?i:option|choice|letter) )?\(?([A-Za-z])[\s.):\]*_\"']*")
_ONLY_LETTERS = re.compile(r"[\W_]{0,4}[A-Za-z](?:[)*]{0,3}(?:, ?|,? (?:and|&) |、)[(*]{0,3}[A-Za-z]){1,25}[\W_]{0,4}")
_LONE_LETTER = re.compile(r"\b[A-Z]\b")
_OPENING_LETTER = re.compile(
    r"[\s*_\"']*(?:(?i:option|choice|letter) )?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])\)|([A-Z])[.:\n])"
)
_WORD_FOLLOWS = re.compile(r" ([a-zà-ÿ]+)")
_CLAUSE_END = re.compile(r"[;:—。]|[,、،](?! ?(?:(?:and|und|et|[ye&и]) )?(?:\(?[A-Z]\b|\([a-z]\)))| - ")
_SETTING_OUT = re.compile(r"^(?:Between|Of|Among|Out of|Compared|Unlike|While|Although)\b[^,]*,")
_LONGEST_SENTENCE = 600
_MOST_SENTENCES = 40


def only_letter(text: str) -> str | None:
    match = _ONLY_LETTER.fullmatch(text) if len(text) < 30 else None
    return match[1].upper() if match else None


def opening_letter(text: str) -> re.Match[str] | None:
    """As in "B) Nice". A reply that opens "A. ... B. ..." is going through a list."""
    match = _OPENING_LETTER.match(text)
    later = LETTERED.finditer(unmarked(text[match.end() : _LONGEST_SENTENCE * 4])) if match else ()
    is_list = match and match[match.lastindex or 0] in "Aa" and any(m[1] in "Bb" and m[0][0] != "(" for m in later)
    return None if is_list else match


@lru_cache(maxsize=512)
def _needed(option: str, language: Language) -> frozenset[str]:
    return frozenset(term.text for term in terms_of_phrase(plain(option), language))


class Picker:
    """Looks where an answer is surest to be: stated, then concluded, in bold, and last only mentioned."""

    def __init__(self, said: Said, options: Mapping[str, str], *, lettered: bool) -> None:
        self._said, self._options, self._lettered, self._language = said, options, lettered, said.language
        self._needed = {key: _needed(text, said.language) for key, text in options.items()}
        self._several = said.asked.wants_several

    def pick(self) -> Picked:
        said = self._said
        if said.statement and (stated := self._stated(said.statement)) is not None:
            return stated
        if (label := stated_label(said.marked, self._language)) and (stated := self._stated(label)):
            return stated
        if outright := self._outright(said.marked) or (
            not self._several and self._outright(said.sentences[0], by_letter=False)
        ):
            return outright
        parts = [sentence[:_LONGEST_SENTENCE] for sentence in said.sentences]
        if said.cut_off:
            # What was cut off may be only the explanation, if the reply opened with its pick.
            opens_with_it = (
                len(parts) > 1 and not said.is_working and (parts[0].startswith("**") or self._cued(parts[:1]))
            )
            return self._in_sentence(parts[0]) if opens_with_it else ()
        parts = (
            parts if len(parts) <= _MOST_SENTENCES else parts[: _MOST_SENTENCES // 2] + parts[-_MOST_SENTENCES // 2 :]
        )
        return next(filter(None, self._candidates(parts)), ())

    def _candidates(self, parts: list[str]) -> Iterator[Picked]:
        said = self._said
        if self._several:
            lines = [line for line in parts if line.startswith("- ") and not self._is_rejected(line)]
            yield tuple(sorted({key for line in lines for key in self._in_sentence(line)[:1]}))
        deciding = parts[::-1] if said.concludes else [*parts[:1], *parts[:0:-1]]
        stressed = [picked for span in said.emphasised[:_MOST_SENTENCES] if (picked := self._stressed(span, parts))]
        if len(set(stressed)) == 1:
            yield stressed[0]
        yield self._cued(deciding)
        if stressed:
            yield (
                tuple(sorted({key for picked in stressed for key in picked}))
                if self._several
                else stressed[-said.concludes]
            )
        yield from map(self._by_letter, deciding[:2])
        yield from map(self._by_words, deciding[:2])
        yield from (self._by_words(sentence, in_part=True) for sentence in deciding[:1])
        # Asked which is not so, a reply rightly denies its pick.
        if self._language.anywhere["negations"].search(fold(said.asked.asking)):
            yield from (self._by_letter(s, denied=True) or self._by_words(s, denied=True) for s in deciding[:1])

    def _stressed(self, span: str, parts: list[str]) -> Picked:
        """What is in bold, unless its sentence rejects it."""
        picked = self._outright(span) or self._in_sentence(span)
        sentence = next((part for part in parts if span in part), span) if picked else ""
        before, _, after = sentence.partition(span)
        around = f"{_CLAUSE_END.split(before)[-1][-30:]} {_CLAUSE_END.split(after.lstrip('*:'))[0][:20] if not before.strip('*- ') else ''}"
        return () if self._is_rejected(around) else picked

    def _stated(self, statement: str) -> Picked | None:
        """Nothing for "A or B". None if the statement is about something else, as "The answer is mostly right" is."""
        first = "".join(sentences(statement, 1))
        if self._lettered and re.match(r"\W*[A-Z]\)?(?: or |/)\(?[A-Z]\b", first):
            return ()
        picked = self._outright(statement) or self._in_sentence(first) or self._by_words(first, in_part=True)
        return picked or (() if only_letter(statement) else None)

    def _outright(self, text: str, *, by_letter: bool = True) -> Picked:
        """The text is a letter, opens with one, or is an option's very words."""
        if self._lettered and by_letter:
            if (
                _ONLY_LETTERS.fullmatch(text)
                and set(letters := _LONE_LETTER.findall(text.upper())) <= self._options.keys()
            ):
                return tuple(sorted(set(letters)))
            text = self._in_latin_letters(text)
            opening = None if self._several and "\n" in text else opening_letter(text)
            letter = only_letter(text) or (opening and opening[opening.lastindex or 0].upper())
            rest = _CLAUSE_END.split(text[opening.end() : opening.end() + 16])[0] if opening else ""
            is_rejected = self._language.next["copulas"].match(fold(rest)) and self._is_rejected(rest)
            if (
                letter in self._options
                and not is_rejected
                and not (self._several and len(self._by_letter(text[:200])) > 1)
            ):
                return (letter,)
        words = tokens(text) if len(text) <= 10 + max(map(len, self._options.values())) else None
        found = tuple(key for key, option in self._options.items() if words and tokens(option) == words)
        if len(found) > 1:
            found = tuple(key for key in found if self._options[key] == text.strip(" .*"))
        return found

    def _in_latin_letters(self, text: str) -> str:
        letters = self._language.tables["option_letters"]
        if not letters:
            return text
        own = re.compile(rf"(?<![\w])[{''.join(letters)}](?![\w])(?! \w)")
        folded = fold(text)
        for letter in reversed(list(own.finditer(folded[:_LONGEST_SENTENCE]))):
            text = f"{text[: letter.start()]}{chr(ord('A') + int(letters[letter[0]]))}{text[letter.end() :]}"
        return text

    def _in_sentence(self, sentence: str) -> Picked:
        return self._by_letter(sentence) or self._by_words(sentence)

    def _cued(self, parts: list[str]) -> Picked:
        """From the first clause with a word such as "correct" or "so" that names one option, and last of those."""
        cue = self._language.anywhere["picks"]
        for read in (self._by_letter, self._by_words):
            for sentence in parts if read == self._by_letter else parts[:2]:
                clauses = _CLAUSE_END.split(re.sub(r"(?<=\w):", "", sentence))
                for clause in reversed(clauses):
                    if cue.search(fold(clause)) and (picked := read(clause)):
                        return picked
        return ()

    def _is_rejected(self, clause: str) -> bool:
        folded, finders = fold(clause), self._language.anywhere
        return "n't" in folded or any(finders[name].search(folded) for name in ("rejects", "negations"))

    def _affirming(self, sentence: str) -> list[str]:
        """Its clauses, each cut where it turns to what it does not pick."""
        contrast = self._language.anywhere["contrasts"]
        clauses = _CLAUSE_END.split(_SETTING_OUT.sub("", unmarked(sentence)))
        return [clause[: found.start()] if (found := contrast.search(fold(clause))) else clause for clause in clauses]

    def _by_letter(self, sentence: str, *, denied: bool = False) -> Picked:
        if not self._lettered:
            return ()
        for clause in self._affirming(self._in_latin_letters(sentence)):
            found = [letter for letter in _LETTER.finditer(clause) if self._is_option(letter)]
            reach = clause[: found[-1].end() + 16] if found else ""
            if found and (denied or not self._is_rejected(reach)):
                run = self._joined(found)
                if (
                    run
                    and (len(run) == len(found) or self._several)
                    and (len(run) == 1 or self._may_be_several(found[-1]))
                ):
                    return tuple(sorted({letter[0].upper() for letter in (found if self._several else run)}))
        return ()

    def _may_be_several(self, last: re.Match[str]) -> bool:
        """ "The answers are A and B" picks both, and "A and B are too slow" neither."""
        return self._several or not any(map(str.isalpha, last.string[last.end() :]))

    def _is_option(self, letter: re.Match[str]) -> bool:
        """Not the first word of "A dog barks", or the I of "I think"."""
        if letter[0].upper() not in self._options:
            return False
        words, text = self._language.words, letter.string
        following = _WORD_FOLLOWS.match(text, letter.end())
        is_word = letter[0].lower() in words["function_words"] | words["and"] | words["or"]
        if not is_word or not (following or text[letter.end() : letter.end() + 2].strip()[:1].isalnum()):
            return True
        goes_on_as_letter = (
            following is not None and following[1] in words["copulas"] | words["and"] | words["or"] | words["breaks"]
        )
        return goes_on_as_letter or (letter[0] != "I" and any(map(str.isalpha, text[: letter.start()])))

    def _joined(self, found: list[re.Match[str]]) -> list[re.Match[str]]:
        """The first letter, and those that commas or "and" join to it. Nothing if "or" does."""
        run, words = found[:1], self._language.words
        for letter in found[1:]:
            between = fold(letter.string[run[-1].end() : letter.start()]).strip(" ,()、،")
            if between in words["or"] or between == "/":
                return []
            if between and between not in words["and"] and letter[0] != run[-1][0]:
                break
            run.append(letter)
        return run

    def _by_words(self, sentence: str, *, in_part: bool = False, denied: bool = False) -> Picked:
        """The option that it names first. `in_part` takes a word that only one option has for the whole."""
        said: list[str] = []
        for clause in self._affirming(sentence):
            found = terms_of_phrase(clause, self._language)
            # Asked which is bigger, "Mars is smaller" picks the other.
            is_opposite = any(
                term.word not in self._said.asked.terms and opposite_of(term.word) in self._said.asked.terms
                for term in found
            )
            is_rejected = self._language.anywhere["rejects"].search(fold(clause)) or is_opposite
            if not is_rejected or self._may_be_named_so(found):
                said += [term.word if denied else term.text for term in found]
        present, needed = set(said), self._needed
        named = [key for key, words in needed.items() if words and (words & present if in_part else words <= present)]
        if len(named) > 1 and not in_part:
            spelled = f" {' '.join(tokens(sentence))} "
            named = [
                key for key in named if f" {' '.join(tokens(self._options[key]))} " in spelled or self._several
            ] or named
        # "New York City" names the option "New York" too, but means the longer one.
        named = [key for key in named if in_part or not any(needed[key] < needed[other] for other in named)]
        places = {}
        for key in named:
            own = needed[key].difference(*(needed[other] for other in (needed if in_part else named) if other != key))
            if not own and len(named) == 1:
                return (key,)
            if own & present and (
                not in_part or len(needed[key] & present) * 2 >= len(needed[key]) or not self._lettered
            ):
                places[key] = min(map(said.index, own & present))
        if self._several:
            return tuple(sorted(places))
        if len(places) > 1 and self._hedges(sentence):
            return ()
        return (min(places, key=places.__getitem__),) if places else ()

    def _may_be_named_so(self, clause: list[Term]) -> bool:
        """An option may itself be "incorrect", or the opposite of another."""
        opposites = {opposite_of(term.word) for term in clause} | {
            term.word for term in clause if term.word.startswith(NEGATED)
        }
        rejects = self._language.anywhere["rejects"]
        return any(
            rejects.search(fold(self._options[key])) or needed & opposites for key, needed in self._needed.items()
        )

    def _hedges(self, sentence: str) -> bool:
        return bool(self._language.anywhere["or"].search(fold(sentence)) or re.match(r"(?:Both|Neither)\b", sentence))
