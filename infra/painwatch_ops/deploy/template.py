"""template.yaml: where it is, and what it says."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import yaml

import painwatch_ops


class _Loader(yaml.SafeLoader):
    """Spells out CloudFormation's short forms: `!Sub x` becomes `{"Fn::Sub": x}`."""


def _long_form(loader: _Loader, tag: str, node: yaml.Node) -> dict[str, Any]:
    value: Any
    if isinstance(node, yaml.SequenceNode):
        value = loader.construct_sequence(node, deep=True)
    elif isinstance(node, yaml.MappingNode):
        value = loader.construct_mapping(node, deep=True)
    else:
        value = node.value.split(".", 1) if tag == "GetAtt" else node.value
    return {tag if tag in ("Ref", "Condition") else f"Fn::{tag}": value}


_Loader.add_multi_constructor("!", _long_form)
# To CloudFormation, a policy's unquoted `Version: 2012-10-17` is text.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def template_path() -> Path:
    package = Path(painwatch_ops.__file__).parent
    shipped = package / "template.yaml"  # in a wheel; an editable install has the checkout's
    return shipped if shipped.exists() else package.parents[1] / "template.yaml"


def load_template() -> dict[str, Any]:
    """A copy that the caller may change."""
    return deepcopy(_parsed())


@cache
def _parsed() -> dict[str, Any]:
    template: dict[str, Any] = yaml.load(template_path().read_text(encoding="utf-8"), _Loader)
    return template


def properties_of(template: dict[str, Any], kind: str) -> dict[str, dict[str, Any]]:
    """Those of each `AWS::Serverless::<kind>`, by its name."""
    return {
        name: resource["Properties"]
        for name, resource in template["Resources"].items()
        if resource["Type"] == f"AWS::Serverless::{kind}"
    }
