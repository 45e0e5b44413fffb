"""Each public library's ways to call a model, as its own documentation writes them.

A library's function gives its ways by name. Each takes a question and gives the model's answer,
and those with `tool` in their names let the model call `lookup` first.
"""

import asyncio
import inspect
import json
import os
from functools import cache

from oloproof import current_case

URL = os.environ["VENDOR_URL"]
PARAMETERS = {"type": "object", "properties": {"question": {"type": "string"}}}
TOOL = {"name": "lookup", "description": "Looks a question up."}


def lookup(question: str) -> str:
    """Looks a question up."""
    return f"notes on {question}"


def said(question):
    return [{"role": "user", "content": question}]


async def joined(stream, text_of):
    return "".join([text_of(each) or "" async for each in stream])


def delta(chunk):
    return (chunk.choices[0].delta.content or "") if chunk.choices else ""


def use_openai():
    import openai

    client, aclient = openai.OpenAI(), openai.AsyncOpenAI()
    chat, achat = client.chat.completions.create, aclient.chat.completions.create
    streamed = {"model": "m", "stream": True, "stream_options": {"include_usage": True}}

    def text(event):
        return event.delta if event.type == "response.output_text.delta" else ""

    async def plain(q):
        return (await achat(model="m", messages=said(q))).choices[0].message.content

    async def stream(q):
        return await joined(await achat(messages=said(q), **streamed), delta)

    async def responses_stream(q):
        return await joined(await aclient.responses.create(model="m", input=q, stream=True), text)

    def tool_stream(q):
        tools = [{"type": "function", "function": TOOL | {"parameters": PARAMETERS}}]
        options = {"model": "m", "tools": tools, "stream_options": {"include_usage": True}}
        with client.chat.completions.stream(messages=said(q), **options) as events:
            [call] = events.get_final_completion().choices[0].message.tool_calls
        function = {"name": call.function.name, "arguments": call.function.arguments}
        asked = {
            "role": "assistant",
            "tool_calls": [{"id": call.id, "type": "function", "function": function}],
        }
        result = {"role": "tool", "tool_call_id": call.id, "content": lookup(q)}
        return chat(model="m", messages=[*said(q), asked, result]).choices[0].message.content

    def tool_by_previous_response(q):
        tools = [{"type": "function", "parameters": PARAMETERS} | TOOL]
        first = client.responses.create(model="m", input=q, tools=tools)
        result = {
            "type": "function_call_output",
            "call_id": first.output[0].call_id,
            "output": lookup(q),
        }
        return client.responses.create(
            model="m", input=[result], previous_response_id=first.id
        ).output_text

    return {
        "sync": lambda q: chat(model="m", messages=said(q)).choices[0].message.content,
        "stream": lambda q: "".join(map(delta, chat(messages=said(q), **streamed))),
        "async": plain,
        "async stream": stream,
        "responses": lambda q: client.responses.create(model="m", input=q).output_text,
        "responses async stream": responses_stream,
        "embedding": lambda q: client.embeddings.create(model="e", input=q).data[0].embedding,
        "tool stream": tool_stream,
        "tool by previous response": tool_by_previous_response,
    }


def use_anthropic():
    import anthropic

    client, aclient = anthropic.Anthropic(), anthropic.AsyncAnthropic()
    options = {"model": "m", "max_tokens": 99}

    def final(messages, **more):
        with client.messages.stream(messages=messages, **options, **more) as events:
            return events.get_final_message().content[0]

    async def plain(q):
        return (await aclient.messages.create(messages=said(q), **options)).content[0].text

    async def stream(q):
        async with aclient.messages.stream(messages=said(q), **options) as events:
            return await joined(events.text_stream, str)

    def tool_stream(q):
        use = final(said(q), tools=[TOOL | {"input_schema": PARAMETERS}])
        asked = {"type": "tool_use", "id": use.id, "name": use.name, "input": use.input}
        result = {"type": "tool_result", "tool_use_id": use.id, "content": lookup(**use.input)}
        return final([*said(q), {"role": "assistant", "content": [asked]}, *said([result])]).text

    return {
        "sync": lambda q: client.messages.create(messages=said(q), **options).content[0].text,
        "stream": lambda q: final(said(q)).text,
        "async": plain,
        "async stream": stream,
        "tool stream": tool_stream,
    }


def use_langgraph():
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="m", stream_usage=True)
    graph = StateGraph(MessagesState)
    graph.add_node(
        "model",
        (lambda state: state["messages"])
        | model.bind_tools([lookup])
        | (lambda reply: {"messages": [reply]}),
    )
    graph.add_node("tools", ToolNode([lookup]))
    graph.add_edge(START, "model").add_edge("tools", "model")
    agent = graph.add_conditional_edges("model", tools_condition).compile()

    async def tool_async(q):
        return (await agent.ainvoke({"messages": said(q)}))["messages"][-1].content

    async def stream(q):
        return await joined(model.astream(q), lambda chunk: chunk.content)

    return {
        "stream": lambda q: "".join(chunk.content for chunk in model.stream(q)),
        "async stream": stream,
        "tool sync": lambda q: agent.invoke({"messages": said(q)})["messages"][-1].content,
        "tool async": tool_async,
    }


def use_pydantic_ai():
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel

    agent = Agent(OpenAIChatModel("m"), tools=[lookup])

    async def plain(q):
        return (await agent.run(q)).output

    async def stream(q):
        async with agent.run_stream(q) as result:
            return await result.get_output()

    return {
        "tool sync": lambda q: Agent(OpenAIChatModel("m"), tools=[lookup]).run_sync(q).output,
        "tool async": plain,
        "tool async stream": stream,
    }


def use_openai_agents():
    import agents
    import openai

    agents.set_tracing_disabled(True)

    def agent():
        model = agents.OpenAIResponsesModel("m", openai.AsyncOpenAI())
        return agents.Agent("helper", model=model, tools=[agents.function_tool(lookup)])

    async def plain(q):
        return (await agents.Runner.run(agent(), q)).final_output

    async def stream(q):
        result = agents.Runner.run_streamed(agent(), q)
        await joined(result.stream_events(), lambda event: "")
        return result.final_output

    return {
        "tool sync": lambda q: agents.Runner.run_sync(agent(), q).final_output,
        "tool async": plain,
        "tool async stream": stream,
    }


def use_llama_index():
    from llama_index.embeddings.openai import OpenAIEmbedding
    from llama_index.llms.openai import OpenAI

    llm = OpenAI(
        "gpt-4o-mini",
        api_base=f"{URL}/v1",
        additional_kwargs={"stream_options": {"include_usage": True}},
    )
    embedder = OpenAIEmbedding(api_base=f"{URL}/v1")

    async def plain(q):
        return (await llm.acomplete(q)).text

    async def stream(q):
        return await joined(await llm.astream_complete(q), lambda part: part.delta)

    return {
        "sync": lambda q: llm.complete(q).text,
        "stream": lambda q: "".join(part.delta or "" for part in llm.stream_complete(q)),
        "async": plain,
        "async stream": stream,
        "embedding": embedder.get_query_embedding,
    }


def use_litellm():
    import litellm

    options = {"model": "openai/m", "api_base": f"{URL}/v1"}
    streamed = options | {"stream": True, "stream_options": {"include_usage": True}}

    async def plain(q):
        return (await litellm.acompletion(messages=said(q), **options)).choices[0].message.content

    async def stream(q):
        return await joined(await litellm.acompletion(messages=said(q), **streamed), delta)

    return {
        "sync": lambda q: (
            litellm.completion(messages=said(q), **options).choices[0].message.content
        ),
        "stream": lambda q: "".join(map(delta, litellm.completion(messages=said(q), **streamed))),
        "async": plain,
        "async stream": stream,
    }


def use_litellm_natively():
    import litellm

    async def ask(q):
        options = {"model": "anthropic/claude-sonnet-4-5", "api_base": URL, "max_tokens": 99}
        await litellm.aembedding("openai/e", [q], api_base=f"{URL}/v1")
        reply = await litellm.anthropic.messages.acreate(messages=said(q), **options)
        return reply["content"][0]["text"]

    return {"async": ask}


def use_google_genai():
    from google import genai

    client = genai.Client(api_key=os.environ["OPENAI_API_KEY"], http_options={"base_url": URL})

    async def plain(q):
        return (await client.aio.models.generate_content(model="m", contents=q)).text

    async def stream(q):
        chunks = await client.aio.models.generate_content_stream(model="m", contents=q)
        return await joined(chunks, lambda chunk: chunk.text)

    return {
        "sync": lambda q: client.models.generate_content(model="m", contents=q).text,
        "stream": lambda q: "".join(
            c.text for c in client.models.generate_content_stream(model="m", contents=q)
        ),
        "async": plain,
        "async stream": stream,
        "tool": lambda q: (
            client.models.generate_content(model="m", contents=q, config={"tools": [lookup]}).text
        ),
        "unmetered embedding": lambda q: (
            client.models.embed_content(model="e", contents=q).embeddings[0].values
        ),
    }


def use_boto3():
    import boto3

    client = boto3.client("bedrock-runtime", endpoint_url=URL, region_name="us-east-1")

    def blocks(role, block):
        return {"role": role, "content": [block]}

    def converse(*messages, **more):
        return client.converse(modelId="m", messages=messages, **more)["output"]["message"]

    def deltas(q, **more):
        events = [
            *client.converse_stream(modelId="m", messages=[blocks("user", {"text": q})], **more)[
                "stream"
            ]
        ]
        return events, [e["contentBlockDelta"]["delta"] for e in events if "contentBlockDelta" in e]

    def tool_stream(q):
        tools = {"tools": [{"toolSpec": TOOL | {"inputSchema": {"json": PARAMETERS}}}]}
        events, pieces = deltas(q, toolConfig=tools)
        use = events[1]["contentBlockStart"]["start"]["toolUse"]
        use["input"] = json.loads("".join(piece["toolUse"]["input"] for piece in pieces))
        result = {"toolUseId": use["toolUseId"], "content": [{"text": lookup(q)}]}
        turns = [
            ("user", {"text": q}),
            ("assistant", {"toolUse": use}),
            ("user", {"toolResult": result}),
        ]
        return converse(*(blocks(*turn) for turn in turns))["content"][0]["text"]

    return {
        "sync": lambda q: converse(blocks("user", {"text": q}))["content"][0]["text"],
        "stream": lambda q: "".join(piece["text"] for piece in deltas(q)[1]),
        "tool stream": tool_stream,
    }


def chat_body(question, stream=False):
    more = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    return {"model": "m", "messages": said(question)} | more


def text_in(reply):
    return reply["choices"][0]["message"]["content"]


def text_in_lines(lines):
    chunks = (json.loads(line[6:]) for line in lines if line.startswith(b"data: {"))
    return "".join(c["delta"].get("content", "") for each in chunks for c in each["choices"])


CHAT = f"{URL}/v1/chat/completions"


def use_requests():
    import requests

    return {
        "sync": lambda q: text_in(requests.post(CHAT, json=chat_body(q), timeout=30).json()),
        "stream": lambda q: text_in_lines(
            requests.post(CHAT, json=chat_body(q, True), stream=True, timeout=30).iter_lines()
        ),
    }


def use_urllib3():
    import urllib3

    return {"sync": lambda q: text_in(urllib3.request("POST", CHAT, json=chat_body(q)).json())}


def use_aiohttp():
    import aiohttp

    async def plain(q):
        async with aiohttp.ClientSession(URL, raise_for_status=True) as session:
            return text_in(
                await (await session.post("/v1/chat/completions", json=chat_body(q))).json()
            )

    async def stream(q):
        async with aiohttp.request("POST", CHAT, json=chat_body(q, True)) as reply:
            return text_in_lines([line async for line in reply.content])

    return {"async": plain, "async stream": stream}


def use_urllib():
    from urllib.request import urlopen

    return {
        "sync": lambda q: text_in(json.load(urlopen(CHAT, json.dumps(chat_body(q)).encode()))),
        "stream": lambda q: text_in_lines(urlopen(CHAT, json.dumps(chat_body(q, True)).encode())),
    }


@cache
def ways():
    return globals()[f"use_{current_case().config['library']}"]()


async def answer(given):
    way = ways()[given["way"]]
    if inspect.iscoroutinefunction(way):
        return await way(given["question"])
    return await asyncio.to_thread(way, given["question"])
