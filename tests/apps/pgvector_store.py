"""The handbook's vector store on pgvector. It takes the place of rag/src/handbook/store.py."""

import os
from pathlib import Path

import psycopg
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_openai import OpenAIEmbeddings
from psycopg import sql

ROOT = Path(__file__).resolve().parents[2]
TABLE = sql.Identifier("passages_" + os.environ.get("OLOPROOF_PREPARE_INDEX", "live"))


def execute(statement, *values):
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        cursor = connection.execute(sql.SQL(statement).format(TABLE), values or None)
        return cursor.fetchall() if cursor.description else []


def clear():
    execute("CREATE EXTENSION IF NOT EXISTS vector")
    execute("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} (body text, embedding vector)")


class Store:
    embeddings = OpenAIEmbeddings(model="text-embedding-3-small", check_embedding_ctx_length=False)

    def add_documents(self, documents):
        texts = [document.page_content for document in documents]
        for text, vector in zip(texts, self.embeddings.embed_documents(texts), strict=True):
            execute("INSERT INTO {} VALUES (%s, %s::vector)", text, str(vector))

    def as_retriever(self, search_kwargs):
        def search(question):
            nearest = "SELECT body FROM {} ORDER BY embedding <=> %s::vector LIMIT %s"
            rows = execute(nearest, str(self.embeddings.embed_query(question)), search_kwargs["k"])
            return [Document(body) for (body,) in rows]

        return RunnableLambda(search)


open_store = Store
