"""Workers and schedulers that are lost, and builds that are interrupted."""

import shutil
import signal
import subprocess

import pytest

from tests.support.project import is_running, wait_until
from tests.support.server import unused_port


def test_a_lost_worker_loses_no_case_and_a_lost_scheduler_keeps_what_finished(project, own_cluster):
    cluster = own_cluster()
    there = cluster.adopt(project)
    project.cases(150)
    project.app("time.sleep(0.1)\nreturn given")
    process = project.start("run", "--json", *there)
    project.wait_for_calls(40)
    cluster.workers[0].kill()
    done = project.finish(process)
    built = [event["scenario_id"] for event in done.events if event["type"] == "case_executed"]
    assert (done.code, len(built), len(set(built))) == (0, 150, 150)
    assert "150 / 150 observed" in done
    assert 150 <= len(project.calls()) <= 150 + 8 * 3

    project.app("time.sleep(0.1)\nreturn +given")
    process = project.start("run", *there)
    project.wait_for_calls(60)
    cluster.scheduler.kill()
    done = project.finish(process)
    assert (done.code, f"the scheduler at {cluster.address} was lost" in done) == (5, True), done
    assert "Traceback" not in done
    cluster.close()
    project.calls()
    assert 0 < project.build() <= 150 - 60 + 8 * 3


def test_ctrl_c_ends_the_calls_that_are_out_and_keeps_the_rest_of_their_batches(project, there):
    project.cases(200)
    project.app(
        "if given == 100:\n    called(f'pid {os.getpid()}')\n    time.sleep(200)\nreturn given"
    )
    process = project.start("run", *there, "-j", "1")
    wait_until(lambda: "pid" in project.log.read_text())
    process.send_signal(signal.SIGINT)
    done = project.finish(process)
    assert (done.code, "[CANCELLED/PARTIAL]" in done) == (5, True), done
    *calls, last = project.calls()
    assert f"{len(calls) - 1} / {len(calls) - 1} observed" in done
    wait_until(lambda: not is_running(last.split()[1]), seconds=20)


def test_no_scheduler_and_no_worker(project, own_cluster):
    project.build("--cluster", f"127.0.0.1:{unused_port()}", code=5)
    assert "cannot be reached" in project.said
    project.build(*own_cluster(workers=0).adopt(project), "--cluster-wait", "1", code=5)
    assert "had no worker for 1 s" in project.said
    project.build("--cluster", "my cluster", code=2)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_dasks_own_tls_settings_are_honoured(project, own_cluster, tmp_path):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], capture_output=True)
    prefix = "DASK_DISTRIBUTED__COMM__TLS__"
    tls = {f"{prefix}CA_FILE": certificate} | {
        f"{prefix}{role}__{name}": path
        for role in ("SCHEDULER", "WORKER", "CLIENT")
        for name, path in (("KEY", key), ("CERT", certificate))
    }
    there = own_cluster(workers=1, env=tls, scheduler=["--protocol", "tls"]).adopt(project)
    assert there[1].startswith("tls://")
    assert project.build(*there, code=5) == 0
    assert "TLS settings" in project.said
    project.env |= tls
    assert project.build(*there) == 4
