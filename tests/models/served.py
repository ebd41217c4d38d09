"""Helpers for tests of a model on a fake server."""

import howsure

RETRY_NOW = (("Retry-After", "0"),)


def model_on(server, /, **options):
    return howsure.load_model("m", base_url=server.url, **options)


def ask(server, loading=None, **options):
    return howsure.ask("Hi", model=model_on(server, **loading or {}), **options)


def first(*responses):
    """These responses, then the usual ones."""
    remaining = iter(responses)
    return lambda body: next(remaining, None)
