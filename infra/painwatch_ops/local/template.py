"""template.yaml as plain CloudFormation, translated the way AWS translates it."""

from pathlib import Path
from typing import Any

from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

import painwatch_ops

CODE_BUCKET, CODE_KEY = "painwatch-local-code", "stub.zip"


class _ManagedPolicies:
    """The template names none, and the translator's own loader would ask IAM for them all."""

    def load(self) -> dict[str, str]:
        return {}


def template_path() -> Path:
    package = Path(painwatch_ops.__file__).parent
    shipped = package / "template.yaml"  # in a wheel; an editable install has the checkout's
    return shipped if shipped.exists() else package.parents[1] / "template.yaml"


def translated_template(parameters: dict[str, str]) -> dict[str, Any]:
    template = yaml_parse(template_path().read_text(encoding="utf-8"))
    stub = f"s3://{CODE_BUCKET}/{CODE_KEY}"
    template["Globals"]["Function"]["CodeUri"] = stub
    for resource in template["Resources"].values():
        if resource["Type"] == "AWS::Serverless::LayerVersion":
            resource["Properties"]["ContentUri"] = stub
    translated: dict[str, Any] = transform(template, parameters, _ManagedPolicies())
    return translated
