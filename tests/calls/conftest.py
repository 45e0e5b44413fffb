import pytest

from tests.calls.apps import CLIENT, KEY, questions


@pytest.fixture
def app(project, vendor):
    """Four cases that each ask the vendor one question. An answer passes if it quotes that."""
    project.env |= {"OPENAI_BASE_URL": f"{vendor.url}/v1", "OPENAI_API_KEY": KEY}
    project.write("client.py", CLIENT)
    project.app("return ask(given)", top="from client import *")
    project.cases(questions(4))
    project.config(evaluators=[{"type": "contains", "criterion": "same"}])
    project.system(replay="all")
    return project
