"""The workflow that deploys, and the roles that it assumes."""

import re
import subprocess
from pathlib import Path

import pytest
from samtranslator.yaml_helper import yaml_parse

ROOT = Path(__file__).parents[2]
ROLES = yaml_parse((ROOT / "infra/github-oidc.yaml").read_text())
JOB = yaml_parse((ROOT / ".github/workflows/deploy-to.yml").read_text())["jobs"]["deploy"]


@pytest.mark.parametrize(("address", "status"), [("", 1), ("ops", 1), ("o@ward.example", 0)])
def test_the_workflow_stops_at_once_if_no_one_hears_the_alarms(address, status):
    command = ["bash", "-ec", JOB["steps"][0]["run"]]
    assert subprocess.run(command, env={"ALARM_EMAIL": address}).returncode == status
    assert any("AlarmEmail=$ALARM_EMAIL" in step.get("run", "") for step in JOB["steps"])


@pytest.mark.parametrize(
    ("repository", "is_taken"),
    [
        ("octo-org@123/pain.watch@456", True),
        ("octo-org/painwatch", True),
        ("octo-org@123/painwatch", False),
        ("repo:octo-org@123/painwatch@456", False),
        ("octo-org/*", False),
    ],
)
def test_a_repository_is_taken_only_as_a_tokens_subject_could_spell_it(repository, is_taken):
    pattern = ROLES["Parameters"]["Repository"]["AllowedPattern"]
    assert bool(re.fullmatch(pattern, repository)) == is_taken
