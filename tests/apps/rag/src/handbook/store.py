"""The vector store, which the ingest step fills and the chain searches."""

from pathlib import Path

from chromadb.config import Settings
from langchain_chroma import Chroma
from langchain_openai import OpenAIEmbeddings

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "index"


def open_store() -> Chroma:
    # The passages are short, and checking their length would download a tokenizer.
    embeddings = OpenAIEmbeddings(model="text-embedding-3-small", check_embedding_ctx_length=False)
    return Chroma(
        collection_name="handbook",
        embedding_function=embeddings,
        persist_directory=str(INDEX),
        client_settings=Settings(anonymized_telemetry=False, is_persistent=True),
    )
