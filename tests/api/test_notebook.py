"""A notebook on a real Jupyter kernel."""

import sys
import threading

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from tests.support.project import wait_until

SETUP = """
import asyncio, oloproof
from openai import AsyncOpenAI

client = AsyncOpenAI()
cases = [{"input": f"Q{n}"} for n in range(6)]

async def ask(question):
    messages = [{"role": "user", "content": question}]
    reply = await client.chat.completions.create(model="gpt-4o-mini", messages=messages)
    return reply.choices[0].message.content

def is_shouted(case):
    return case.output.isupper()

await ask("The client now has an open connection.")
"""


def test_a_cells_function_is_evaluated_redefined_shown_and_interrupted(empty, vendor, monkeypatch):
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(empty.root.parent / "runtime"))
    vendor.say = lambda question: f"about {question}"
    env = empty.env | {"OPENAI_BASE_URL": f"{vendor.url}/v1", "OPENAI_API_KEY": "sk-not-a-real-key"}
    env["IPYTHONDIR"] = str(empty.root.parent / "ipython")
    client = NotebookClient(new_notebook(), allow_errors=True, timeout=120)

    def run(source):
        client.nb.cells.append(cell := new_code_cell(source))
        client.execute_cell(cell, len(client.nb.cells) - 1)
        last = cell.outputs[-1] if cell.outputs else {}
        return last.get("data") or last

    evaluate = (
        "result = oloproof.evaluate({'callable': answer, 'replay': 'all'}, cases, [is_shouted]"
    )
    with client.setup_kernel(cwd=str(empty.root), env=env):
        assert run("import sys; sys.executable")["text/plain"] == repr(sys.executable)
        assert "about" in run(SETUP)["text/plain"]
        run("async def answer(question):\n    return await ask(question)")
        shown = run(f"{evaluate})\nresult")
        assert "<table>" in shown["text/html"] and "0.0%" in shown["text/html"], shown
        assert len(vendor.seen) == 7

        run("async def answer(question):\n    return (await ask(question)).upper()")
        assert "100.0%" in run(f"{evaluate})\nresult")["text/html"]
        assert "ABOUT Q5" in run("result.to_pandas()[['output', 'is_shouted']]")["text/html"]
        assert len(vendor.seen) == 7

        def interrupt():
            wait_until(lambda: len(vendor.seen) >= 10)
            client.km.provisioner.process.send_signal(2)

        run("cases = [{'input': f'Q1{n}'} for n in range(40)]; pause = 0.3")
        run("async def answer(q):\n    await asyncio.sleep(pause)\n    return await ask(q)")
        threading.Thread(target=interrupt).start()
        assert run(f"{evaluate}, jobs=1)")["ename"] == "KeyboardInterrupt"
        assert len(vendor.seen) < 47
        assert run(f"pause = 0\n{evaluate})\nlen(result.cases())")["text/plain"] == "40"
        assert len(vendor.seen) == 47
