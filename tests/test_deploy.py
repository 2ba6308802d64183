"""What linters cannot know about deploy/: that it agrees with the product."""

import re

from geosim.streams.ui.cli.running import worker
from tests.broker import DEPLOY

FILES = [DEPLOY.parent / "Dockerfile", *DEPLOY.parent.rglob("*.yaml")]


def test_every_variable_is_an_option_of_the_worker():
    named = {name for file in FILES for name in re.findall(r"GEOSIM_[A-Z_]+", file.read_text())}
    assert len(named) > 10
    assert named <= {option.envvar for option in worker.params}


def test_compose_runs_the_kafka_that_the_tests_do():
    [version] = re.findall(r"apache/kafka:(\S+)", (DEPLOY.parent / "compose.yaml").read_text())
    assert f"kafka_2.13</artifactId><version>{version}<" in (DEPLOY / "pom.xml").read_text()
