"""The kinds of answer, one a file. Each reads its own replies and says how far two of them agree."""
