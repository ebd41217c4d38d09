"""Runs in the tools' environment: has Inspect AI write a log, in both of its formats, to the folder given."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes

LONG = "Lima, " + "which is on the coast, " * 10


def reply(text, stop_reason="stop"):
    output = ModelOutput.from_content("mockllm/model", text, stop_reason=stop_reason)
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


for log_format in ("eval", "json"):
    replies = {
        "Peru?": iter([reply("Lima"), reply("Cusco"), reply(LONG, "max_tokens")]),
        "Norway?": iter([reply("Oslo")] * 3),
    }
    dataset = [
        Sample("Peru?", target="Lima", id=1),
        Sample([ChatMessageUser(content="Norway?")], target=["Oslo"], id=2),
    ]
    model = get_model("mockllm/model", memoize=False, custom_outputs=lambda chat, *_, r=replies: next(r[chat[-1].text]))
    task = Task(dataset, scorer=includes(), epochs=3)
    eval(task, model, log_dir=sys.argv[1], log_format=log_format, display="none", max_samples=1)
