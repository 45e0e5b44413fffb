"""One list of alerts, from live experiments and offline ones, and the webhook for the first."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import trio

from oloproof.compiler.suite import Suite
from oloproof.config.settings import AlertSettings
from oloproof.core.experiments import Experiment
from oloproof.jobs.project import Project
from oloproof.jobs.webhook import post
from oloproof.report.ranking import alert_line, for_slack
from oloproof.serve.background import Background
from oloproof.store.live import LiveStore


class Alerts:
    """Announces alerts, and counts those that each user has not read."""

    def __init__(
        self, store: LiveStore, suite: Suite, background: Background, say: Callable[[str], None]
    ) -> None:
        self._store = store
        self._suite = suite
        self._background = background
        self._say = say

    def announce(self, alert: dict[str, Any]) -> None:
        self._say(f"Alert: {alert['text']}")
        if variable := AlertSettings(self._suite.top.child("alerts")).webhook_env:
            self._background.start(self._post, variable, alert)

    async def unread(self, user: str) -> int:
        """Offline alerts are taken in first, since `oloproof experiment` may have raised more."""
        stored = await trio.to_thread.run_sync(_experiments, self._suite.top.document.path)
        known = self._store.sources("alerts")
        for experiment in reversed(stored):
            if experiment.alerts and experiment.id not in known:
                lines = [alert_line(alert, experiment.baseline) for alert in experiment.alerts]
                entry = {"at": experiment.created_at, "experiment_id": experiment.id}
                facts = {"type": "offline", "text": "\n".join(lines), "rolled_back": False}
                self._store.append("alerts", entry | facts, experiment.id)
                self._store.commit()
        return self._store.unread(user)

    def mark_read(self, user: str, up_to: int) -> None:
        """Mark the alerts up to this one as read.

        Never past the newest, or an alert yet to come would arrive as read. Never back.
        """
        newest = [entry["id"] for entry in self._store.entries("alerts", None, 1)]
        read = max(self._store.read_up_to(user), min(up_to, *newest or [0]))
        self._store.mark_read(user, int(read))
        self._store.commit()

    async def _post(self, variable: str, alert: dict[str, Any]) -> None:
        text = for_slack(f"{self._suite.options.project}: {alert['text']}")
        outcome = await post(variable, self._suite.workspace, alert | {"text": text})
        self._say(f"Webhook: {outcome}.")


def _experiments(config: Path) -> list[Experiment]:
    with Project(config) as project:
        return project.evidence.experiments.newest_first()
