"""A system on the real openai client. It echoes its input if the model said anything."""

import os
from functools import cache

from openai import OpenAI


def connect(**options) -> OpenAI:
    return OpenAI(base_url=os.environ["STAND_IN_URL"], api_key="dummy", **options)


def ask(client: OpenAI, given: str) -> str:
    messages = [{"role": "user", "content": given}]
    reply = client.chat.completions.create(model="model", messages=messages)
    return given if reply.choices[0].message.content else ""


@cache
def own_client() -> OpenAI:
    return connect()


def answer(given: str) -> str:
    return ask(own_client(), given)
