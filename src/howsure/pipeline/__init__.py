"""The steps from a question to its result, which join the layers below."""
