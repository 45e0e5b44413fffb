"""The APIs that are understood, by the names that `routes` gives them."""

from oloproof.apis.anthropic import AnthropicMessages
from oloproof.apis.bedrock import BedrockConverse
from oloproof.apis.embeddings import GeminiEmbeddings, OpenAIEmbeddings
from oloproof.apis.gemini import Gemini
from oloproof.apis.openai_chat import OpenAIChat
from oloproof.apis.openai_responses import OpenAIResponses
from oloproof.apis.shapes import Api

APIS: dict[str, Api] = {
    "openai_chat": OpenAIChat(),
    "openai_responses": OpenAIResponses(),
    "openai_embeddings": OpenAIEmbeddings(),
    "anthropic": AnthropicMessages(),
    "gemini": Gemini(),
    "gemini_embeddings": GeminiEmbeddings(),
    "bedrock": BedrockConverse(),
}
