"""Each application as a git repository on a developer's machine, and the edits made to it.

A checkout has a virtualenv or node_modules of its own. That holds acme-text, and links to the
public libraries under .apps/, so a test can upgrade acme-text without affecting any other.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.apps import library, packages
from tests.apps.model import INSTRUCTION
from tests.support.project import Project

SOURCES = Path(__file__).parent
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
}


class App(Project):
    """A checkout of one application. Each subclass says where that application keeps things."""

    name: str
    prompt: str
    manifest: str
    """The file that pins acme-text."""
    pin: str
    """How the manifest writes that pin, with {} for the version."""
    packages: str
    """The git-ignored folder of installed packages."""
    document: str
    fact: str
    """Words in the document that one case needs."""
    breaking_edit: tuple[str, str, str]
    """A source file, some text in it, and a replacement that loses cases."""
    generated: tuple[str, ...] = ()
    """The git-ignored folders that `make()` writes."""

    def __init__(self, folder, model):
        super().__init__(folder / self.name, folder / "calls.log")
        self.model = model
        self.origin = None
        self.credentials = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "sk-not-a-real-key"}
        self.env |= self.credentials | NO_TELEMETRY

    def create(self):
        """Commits the application to main, installs it and makes its outputs."""
        shutil.copytree(SOURCES / self.name, self.root, dirs_exist_ok=True)
        self.write(".env", "".join(f"{name}={value}\n" for name, value in self.credentials.items()))
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit()
        self.link_libraries()
        self.install(library.CURRENT)
        self.make()
        return self

    def create_with_prepare(self):
        """Commits the application with its prepare steps, and installs and makes nothing."""
        shutil.copytree(SOURCES / self.name, self.root, dirs_exist_ok=True)
        self.system(prepare=self.prepare())
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit()
        return self

    def prepare(self):
        command = [sys.executable, packages.__file__, self.manifest]
        step = {"name": "packages", "command": command, "inputs": [self.manifest]}
        return [step | {"outputs": [self.packages]}]

    def copy_to(self, folder):
        """The same checkout in another place, with its ignored files and any cache."""
        copy = type(self)(folder, self.model)
        shutil.copytree(self.root, copy.root, symlinks=True, dirs_exist_ok=True)
        copy.origin = self
        return copy

    def link_libraries(self):
        raise NotImplementedError

    def install(self, version):
        """Installs that release of acme-text."""
        raise NotImplementedError

    def make(self):
        """Makes the outputs again, as a developer does after editing their sources."""

    def execute(self, *command):
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def system(self, **settings):
        """Adds settings to `system` in oloproof.yaml."""
        yaml, path = YAML(), self.root / "oloproof.yaml"
        config = yaml.load(path)
        config["system"].update(settings)
        yaml.dump(config, path)

    def share(self, *paths):
        """Lets a baseline borrow the outputs, and `paths`. Right only if no edit reaches them."""
        shared = [*(f"{folder}/**" for folder in self.generated), *paths]
        if shared:
            self.system(shared=shared)

    def branch(self):
        self.git("switch", "--quiet", "--create", "change")

    def gate(self, code=None):
        """Commits the branch, and gates it as a pull request against main."""
        self.commit()
        return self("run", "--baseline", "git:main", code=code)

    def return_to_main(self):
        """Switches to main and puts back its packages and outputs. The cache stays as it is."""
        self.git("switch", "--quiet", "main")
        for folder in (self.packages, *self.generated):
            shutil.rmtree(self.root / folder)
            shutil.copytree(self.origin.root / folder, self.root / folder, symlinks=True)

    def questions(self):
        """Each case's question, by the case's id."""
        rows = map(json.loads, (self.root / "cases.jsonl").read_text().splitlines())
        return {row["id"]: row["input"]["question"] for row in rows}

    def grow_to(self, number):
        """Makes more cases by asking each question again with more question marks."""
        rows = [*map(json.loads, (self.root / "cases.jsonl").read_text().splitlines())]
        originals = sum(not row["id"].endswith("_again") for row in rows)
        while len(rows) < number:
            row = rows[-originals]
            question = f"{row['input']['question']}?"
            rows.append(row | {"id": f"{row['id']}_again", "input": {"question": question}})
        self.cases(rows)

    def failures(self):
        """The ids of the cases that the latest run did not answer correctly."""
        found = self("inspect", "latest", "--failures", "--json", code=0).json["results"]
        return {result["scenario_id"] for result in found}

    def break_prompt(self):
        self.edit(self.prompt, INSTRUCTION, "Keep it general.")

    def reword_prompt(self):
        self.edit(self.prompt, INSTRUCTION, f"{INSTRUCTION} Be polite.")

    def break_document(self):
        self.edit(self.document, self.fact, "under review")

    def break_dependency(self):
        self.upgrade(library.BREAKING)

    def upgrade(self, version):
        self.edit(self.manifest, self.pin.format(library.CURRENT), self.pin.format(version))
        self.install(version)


class PythonApp(App):
    pin = "acme-text=={}"
    packages = ".venv"

    @property
    def python(self):
        return self.root / ".venv/bin/python"

    def link_libraries(self):
        packages.make_virtualenv(self.root)

    def install(self, version):
        packages.install_wheel(self.root, version)


class Rag(PythonApp):
    """A package on LangChain and Chroma. It answers from index/, which is made from kb/."""

    name = "rag"
    prompt = "src/handbook/prompt.txt"
    manifest = "pyproject.toml"
    document, fact = "kb/expenses.md", "140 euros"
    generated = ("index",)
    breaking_edit = ("src/handbook/chain.py", "WORDS_PER_PASSAGE = 25", "WORDS_PER_PASSAGE = 5")

    def prepare(self):
        step = {"name": "index", "callable": "handbook.ingest:main", "inputs": ["kb/**"]}
        return [*super().prepare(), step | {"outputs": ["index"], "needs": ["packages"]}]

    def make(self):
        self.execute(self.python, "-m", "handbook.ingest")

    def break_document(self):
        super().break_document()
        self.make()


class Agent(PythonApp):
    """A pydantic-ai agent with three tools. All that it reads is in git."""

    name = "agent"
    prompt = "prompt.md"
    manifest = "requirements.txt"
    document, fact = "data/policy.md", "2 years"
    breaking_edit = ("assistant.py", "WORDS_PER_PARAGRAPH = 25", "WORDS_PER_PARAGRAPH = 3")


class TypeScript(App):
    """A command on the npm openai package. It runs from dist/, which is compiled from src/."""

    name = "typescript"
    prompt = "prompt.txt"
    manifest, pin = "package.json", '"acme-text": "{}"'
    packages = "node_modules"
    document, fact = "docs/plans.md", "49 dollars"
    generated = ("dist",)
    breaking_edit = ("src/context.ts", "MAX_PARAGRAPHS = 20", "MAX_PARAGRAPHS = 5")

    def prepare(self):
        step = {"name": "build", "command": ["node_modules/.bin/tsc"], "outputs": ["dist"]}
        return [*super().prepare(), step | {"inputs": ["src/**", "tsconfig.json"]}]

    def link_libraries(self):
        packages.make_node_modules(self.root)

    def install(self, version):
        packages.install_module(self.root, version)

    def make(self):
        self.execute("node_modules/.bin/tsc")

    def break_code(self):
        """Breaks a module that the command imports but does not name."""
        self.edit(*self.breaking_edit)
        self.make()


APPS = (Rag, Agent, TypeScript)
each_app = pytest.mark.parametrize("kind", APPS)
