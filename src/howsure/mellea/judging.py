"""A Mellea backend as the judge of its own samples."""

import asyncio

from mellea.backends import ModelOption
from mellea.core import Backend
from mellea.stdlib.components import Message
from mellea.stdlib.context import ChatContext

from howsure.core import records
from howsure.mellea.backend import HowsureBackend
from howsure.mellea.internals import model_name
from howsure.models import FunctionModel, Model


def as_judge(backend: Backend) -> Model:
    """Call it on the backend's own event loop, to which the judge's calls come back from scoring's threads."""
    if isinstance(backend, HowsureBackend):
        return backend.model
    loop = asyncio.get_running_loop()

    async def reply(messages: list[records.Message]) -> str:
        system, *examples, last = messages
        context = ChatContext()
        for turn in examples:
            context = context.add(Message("user" if turn["role"] == "user" else "assistant", turn["content"]))
        options = {ModelOption.SYSTEM_PROMPT: system["content"], ModelOption.TEMPERATURE: 0}
        thunk, _ = await backend.generate_from_context(Message("user", last["content"]), context, model_options=options)
        return await thunk.avalue()

    def judge(messages: list[records.Message]) -> str:
        return asyncio.run_coroutine_threadsafe(reply(messages), loop).result()

    return FunctionModel(judge, name=model_name(backend))
