"""Retrieves the passages nearest to a question, and asks the model to answer from them."""

from importlib.resources import files

from acme_text import shorten
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI

from .store import open_store

WORDS_PER_PASSAGE = 25


def format_passages(passages: list[Document]) -> str:
    return "\n".join(shorten(passage.page_content, WORDS_PER_PASSAGE) for passage in passages)


instructions = files("handbook").joinpath("prompt.txt").read_text(encoding="utf-8")
retriever = open_store().as_retriever(search_kwargs={"k": 2})
chain = (
    {"context": retriever | format_passages, "question": RunnablePassthrough()}
    | ChatPromptTemplate.from_messages([("system", instructions), ("human", "{question}")])
    | ChatOpenAI(model="gpt-4o-mini")
    | StrOutputParser()
)


def answer(request: dict) -> dict:
    text = chain.invoke(request["question"])
    if not text:
        raise ValueError("the model gave an empty answer")
    return {"answer": text}
