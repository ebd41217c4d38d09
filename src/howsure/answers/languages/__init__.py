"""Languages as data: each is one file of word lists in this folder. `en.toml` explains the lists."""

from howsure.answers.languages.detection import all_languages, english, is_plainly_english, language_of
from howsure.answers.languages.language import EDGE, Language, fold

__all__ = ["EDGE", "Language", "all_languages", "english", "fold", "is_plainly_english", "language_of"]
