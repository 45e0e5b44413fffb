"""A replay must give what a live call would, and only to the code that would have got it."""

import pytest

from tests.calls.apps import KEY, add_log_line, check, code, error, paid_by, verdicts


def test_equal_requests_on_a_pool_keep_their_own_samples(app, vendor):
    top = """
        import random
        from concurrent.futures import ThreadPoolExecutor
        def vote(given):
            time.sleep(random.random() / 50)
            return ask(given)
    """
    code(app, "return [*ThreadPoolExecutor(5).map(vote, [given] * 5)]", top)
    app.build()
    answers = app.outputs()
    assert paid_by(app, vendor, "--recheck") == 0
    assert app.outputs() == answers


def test_a_task_that_serves_several_cases_gives_none_of_them_a_list_of_calls(app):
    top = """
        jobs, workers = asyncio.Queue(), []
        async def work():
            while True:
                text, answer = await jobs.get()
                answer.set_result(await ask_async(text))
    """
    body = """
        workers or workers.append(asyncio.create_task(work()))
        await jobs.put((given, answer := asyncio.Future()))
        return await answer
    """
    code(app, body, top, "async def")
    app.config(evaluators=[check("few", "len(model_calls) < 9")])
    app.build(code=5)
    assert True not in verdicts(app, "few")


@pytest.mark.parametrize("broken", ['"Bearer None" or "" +', '"Bearer" or "" +'])
def test_code_that_no_longer_sends_its_key_is_not_replayed(app, vendor, broken):
    vendor.fault = lambda seen: None if KEY in seen.headers["authorization"] else error(401)
    app.build()
    app.edit("client.py", '"Bearer " +', broken)
    app.build(code=5)
    assert "401" in app.said


def test_a_listed_request_is_made_again_when_the_fingerprint_changes(app, vendor):
    code(app, "return post('/search', given)", "def state(): return open('state.txt').read()")
    app.write("state.txt", "one")
    app.system(replay_also=["*/search"], fingerprint={"callable": "app:state"})
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0
    app.write("state.txt", "two")
    assert paid_by(app, vendor) == 4


def test_a_documents_key_in_a_listed_url_is_no_credential(app, vendor):
    code(app, "return post('/sheet?key=1BxiMVs0XRA5nFMdKvBdBZjgm', given)")
    app.system(replay_also=["*/sheet*"])
    app.build()
    app.edit("app.py", "1BxiM", "2CyjN")
    assert paid_by(app, vendor) == 4


def test_an_undone_edit_gets_the_samples_that_were_forced(app, vendor):
    app.build()
    before = (app.root / "app.py").read_text()
    add_log_line(app)
    app.build("--force")
    forced = app.outputs()
    app.write("app.py", before)
    assert paid_by(app, vendor) == 0
    assert app.outputs() == forced


def test_a_subprocess_has_no_real_key_under_replay_only(app, vendor):
    vendor.fault = lambda seen: None if KEY in seen.headers["authorization"] else error(401)
    body = """
        subprocess.run([sys.executable, "-c", "import client; client.ask('Q0')"])
        return given
    """
    code(app, body, "import subprocess, sys")
    assert paid_by(app, vendor, "--replay-only") == 0


def test_what_a_step_made_with_placeholders_is_made_again(app):
    app.write(
        "index.py",
        "import os\ndef make(): open('index.txt', 'w').write(os.environ['OPENAI_API_KEY'][:3])\n",
    )
    code(app, "return open('index.txt').read()")
    app.system(prepare=[{"name": "index", "callable": "index:make", "outputs": ["index.txt"]}])
    app.build("--replay-only")
    app.build()
    assert set(app.outputs().values()) == {"sk-"}
