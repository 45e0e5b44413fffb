"""What the server takes from oloproof.yaml. It is read once, at the start."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from oloproof.compiler.suite import Suite
from oloproof.config.scoring import load_weighting
from oloproof.config.settings import GatewaySettings
from oloproof.core.canonical import digest
from oloproof.core.experiments import JUDGED
from oloproof.core.live import Route
from oloproof.errors import Problems
from oloproof.evaluators.dimensions import Dimensions
from oloproof.providers.endpoint import Endpoint


class Settings(NamedTuple):
    """The server's providers, judge and other settings."""

    suite: Suite
    gateway: GatewaySettings
    providers: dict[str, Endpoint]
    judge: Dimensions | None
    weights: dict[str, float]  # Of the judged dimensions, and they add up to 1.
    suites: Mapping[str, Path] = {}  # By label, if the dashboard shows several.

    def priced_as(self, route: Route) -> str:
        """Two providers may charge differently for one model, so PROVIDER/MODEL comes first."""
        return next(filter(None, map(self.suite.pricing.listed_as, (str(route), route.model))), "")

    def price(self, route: Route) -> tuple[float, float] | None:
        return self.suite.pricing.per_million.get(self.priced_as(route))

    def setup(self, *routes: Route) -> str:
        """All that gives an experiment's scores their meaning."""
        found = [self.providers.get(route.provider) for route in routes]
        services = [each and (each.options.provider, each.base_url) for each in found]
        return digest([services, self.judge and self.judge.identity(), self.weights])


def load_settings(suite: Suite) -> Settings:
    section, problems, providers = suite.top.child("gateway"), Problems(), {}
    gateway = GatewaySettings(section)
    for name in (declared := section.child("providers")).written:
        with problems.collect():
            providers[name] = Endpoint(declared.child(name), suite.workspace)
    problems.raise_any()
    judge = suite.scorer if providers and gateway.quality_sample else None
    weights = load_weighting(suite.top, suite.averages).weights
    judged = {name: weights[name] for name in JUDGED if name in weights} or dict.fromkeys(JUDGED, 1)
    shares = {name: weight / sum(judged.values()) for name, weight in judged.items()}
    return Settings(suite, gateway, providers, judge, shares)
