"""A generated project, and the ways in which it is run."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from measure import OLOPROOF, Sample, measure

HERE = Path(__file__).parent.resolve()


class Suite:
    def __init__(
        self,
        folder: Path,
        cases: int,
        system: str,
        concurrency: int = 8,
        peer: str = "",
        **settings: object,
    ) -> None:
        self.folder, self.cases, self.edits = Path(tempfile.mkdtemp(dir=folder)), cases, 0
        self._second_build: Sample | None = None
        self.peer_command = [peer, "peer.py", system, str(concurrency)]
        kind: dict[str, object] = {"callable": f"tasks:{system}"}
        if system.startswith("http:"):
            kind = {"http": {"url": system, "version": "1"}}
        elif system == "chatbot":
            kind = {"callable": "chatbot:answer", "replay": "all"}
        elif system == "cat":
            kind = {"command": [system]}
        config = {
            "project": "bench",
            "dataset": "cases.jsonl",
            "system": {"name": "bench"} | kind,
            "concurrency": {"system": concurrency},
            "evaluators": [{"type": "exact_match", "criterion": "same"}],
        } | settings
        (self.folder / "oloproof.yaml").write_text(json.dumps(config))
        (self.folder / "release.yaml").write_text("rules: [{id: floor, metric: same, min: 0.9}]")
        for name in ("tasks.py", "peer.py", "bare.py", "chatbot.py"):
            shutil.copy(HERE / name, self.folder)
        self._write_cases()

    def cold(self, *options: str) -> Sample:
        shutil.rmtree(self.folder / ".oloproof", ignore_errors=True)
        return self._run(self.cases, *options)

    def unchanged(self) -> Sample:
        return self._run(0)

    def replayed(self) -> Sample:
        """The code runs again for every case, and each model call is replayed."""
        if not (self.folder / ".oloproof").exists():
            self.cold("--jobs", "32")
        return measure(
            [OLOPROOF, "run", "--recheck"], self.folder, f"{self.cases:,} replayed, 0 paid"
        )

    def edited(self) -> Sample:
        self.edits += 1
        self._write_cases()
        return self._run(1)

    def compared(self) -> Sample:
        """Against a second run in which one case in twenty is lost, with nothing memoised."""
        tasks = self.folder / "tasks.py"
        broken = 'return "" if given.endswith("0?") and given[-3] in "02468" else given'
        tasks.write_text((HERE / "tasks.py").read_text().replace("return given", broken))
        self._second_build = self._second_build or self._run(self.cases)
        shutil.rmtree(self.folder / ".oloproof/cache")
        sample = measure(
            [OLOPROOF, "compare", "latest", "latest~1"], self.folder, f"{self.cases} paired"
        )
        shutil.copy(HERE / "tasks.py", tasks)
        return sample

    def second_build(self) -> Sample:
        """How long the second of the runs that were `compared` took to build."""
        assert self._second_build is not None
        return self._second_build

    def command(self, *arguments: str) -> Sample:
        return measure([OLOPROOF, *arguments], self.folder)

    def peer(self) -> Sample:
        return measure(self.peer_command, self.folder)

    def bare(self) -> Sample:
        return measure([sys.executable, "bare.py", *self.peer_command[2:]], self.folder)

    def _run(self, calls: int, *options: str) -> Sample:
        return measure(
            [OLOPROOF, "run", *options],
            self.folder,
            f"execution {self.cases - calls} hit/{calls} miss",
        )

    def _write_cases(self) -> None:
        with (self.folder / "cases.jsonl").open("w") as file:
            for n in range(self.cases):
                text = f"What is the answer to question {n}?" + (
                    "?" * self.edits if n == 77 else ""
                )
                file.write(json.dumps({"id": f"case_{n}", "input": text, "expected": text}) + "\n")
