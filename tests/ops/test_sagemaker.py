"""The launcher's request on moto, and that request run as the container would run it."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import boto3
import botocore.handlers
import pytest
import requests

from painwatch.model.bundle import load_bundle
from painwatch.store.pictures import Objects
from painwatch_ops.sagemaker import launcher, staging

ENTRY = """
import sys, pathlib, painwatch_ops.sagemaker.container as container
sys.exit(container.main(pathlib.Path(sys.argv[1])))
"""


class Container:
    """/opt/ml in a temporary folder, filled from a request's channels, with no network."""

    def __init__(self, request, root):
        self.request, self.root = request, root
        for folder in ("input/config", "output/data", "model", "checkpoints"):
            (root / folder).mkdir(parents=True)
        (root / "input/config/hyperparameters.json").write_text(
            json.dumps(request["HyperParameters"])
        )
        for channel in request["InputDataConfig"]:
            name, _, prefix = channel["DataSource"]["S3DataSource"]["S3Uri"][5:].partition("/")
            for key in (bucket := Objects(name)).keys(prefix):
                path = (
                    root
                    / "input/data"
                    / channel["ChannelName"]
                    / key.removeprefix(prefix).lstrip("/")
                )
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(bucket.read(key))

    def start(self):
        (scratch := self.root / f"tmp-{time.time_ns()}").mkdir()  # a restart gets a new disk
        environment = {k: v for k, v in os.environ.items() if k != "PAINWATCH_CACHE"}
        environment |= self.request["Environment"] | {"TMPDIR": str(scratch), "PIP_NO_INDEX": "1"}
        return subprocess.Popen(
            [sys.executable, "-c", ENTRY, self.root],
            cwd=self.root / "input/data/code",
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self):
        with self.start() as process:
            self.log = process.communicate()[0]
        return process.returncode

    def metrics(self):
        definitions = self.request["AlgorithmSpecification"]["MetricDefinitions"]
        return {
            d["Name"]: float(found[1])
            for d in definitions
            if (found := re.search(d["Regex"], self.log))
        }


class Submitted(Exception):  # noqa: N818
    """Ends the launcher before it follows the job."""


@pytest.fixture
def sagemaker(empty_stack, tmp_path, monkeypatch):
    """Collects requests. With `runs` set, each is run and leaves its model.tar.gz in S3."""

    class Service:
        runs, containers = False, []

    def simulate(**_):  # moto lacks this call, with which the SDK checks the role
        return type("Response", (), {"status_code": 200}), {
            "EvaluationResults": [],
            "IsTruncated": False,
        }

    def finish(job, bucket, folder):
        request = boto3.client("sagemaker").describe_training_job(
            TrainingJobName=job.training_job_name
        )
        Service.containers.append(
            container := Container(sent[job.training_job_name], tmp_path / job.training_job_name)
        )
        if not Service.runs:
            raise Submitted
        assert container.run() == 0, container.log
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
            archive.add(container.root / "model", ".")
        url = request["ModelArtifacts"]["S3ModelArtifacts"]
        bucket.write(url.removeprefix(f"s3://{bucket.bucket}/"), buffer.getvalue())
        if job.training_job_name.startswith("painwatch-train"):
            empty_stack.functions["RegisterFunction"].invoke(
                {"detail": {"ModelArtifacts": {"S3ModelArtifacts": url}}}
            )
        return real_finish(job, bucket, folder)

    def note(params, **_):
        sent[params["TrainingJobName"]] = params

    sent, real_finish = {}, launcher._finish

    hooks = [
        ("before-call.iam.SimulatePrincipalPolicy", simulate),
        ("provide-client-params.sagemaker.CreateTrainingJob", note),
    ]
    monkeypatch.setattr(
        botocore.handlers, "BUILTIN_HANDLERS", [*hooks, *botocore.handlers.BUILTIN_HANDLERS]
    )
    boto3.setup_default_session()
    trust = empty_stack.resources["TrainingRole"]["Properties"]["AssumeRolePolicyDocument"]
    boto3.client("iam").create_role(RoleName="training", AssumeRolePolicyDocument=json.dumps(trust))
    monkeypatch.setattr(launcher, "_finish", finish)
    monkeypatch.setattr(staging, "download_wheels", Path.mkdir)
    return Service


def submit(cli, sagemaker, *args):
    with pytest.raises(Submitted):
        cli(*args, "--sagemaker")
    return sagemaker.containers[-1]


def test_the_request_is_isolated_spot_and_on_several_gpu_hosts(
    sagemaker, empty_stack, sequences, cli, tmp_path
):
    options = [
        "--spot",
        "--hosts",
        "2",
        "--instance",
        "ml.g5.12xlarge",
        "--max-hours",
        "2",
        "--epochs",
        "3",
    ]
    container = submit(
        cli, sagemaker, "train", "lstm", sequences, "--out", tmp_path / "m", *options
    )
    request, data = container.request, container.root / "input/data"
    assert request["RoleArn"] == empty_stack.outputs["TrainingRole"]
    assert request["EnableManagedSpotTraining"] is request["EnableNetworkIsolation"] is True
    assert request["StoppingCondition"] == {
        "MaxRuntimeInSeconds": 7200,
        "MaxWaitTimeInSeconds": 14400,
    }
    assert (
        request["ResourceConfig"]["InstanceType"],
        request["ResourceConfig"]["InstanceCount"],
    ) == ("ml.g5.12xlarge", 2)
    assert request["AlgorithmSpecification"]["TrainingImage"].endswith(
        "pytorch:2.13-cu133-amzn2023-sagemaker"
    )
    assert (request["HyperParameters"]["epochs"], request["HyperParameters"]["name"]) == ("3", "m")
    urls = re.findall(r"s3://[^\"]+", json.dumps(request))
    assert all(
        url.startswith(f"s3://{empty_stack.outputs['TrainingBucket']}/jobs/") for url in urls
    )
    assert "torchrun_driver" in (data / "sm_drivers/sm_train.sh").read_text()
    assert (data / "code/requirements.txt").read_text().startswith("--no-index")
    (rule,) = [r for r in empty_stack.of_type("Events::Rule").values() if "EventPattern" in r]
    assert request["TrainingJobName"].startswith(
        rule["EventPattern"]["detail"]["TrainingJobName"][0]["prefix"]
    )


def test_the_sdks_telemetry_is_off(sagemaker, sequences, cli, tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr(requests.Session, "request", lambda *args, **_: sent.append(args))
    submit(cli, sagemaker, "train", "lstm", sequences, "--out", tmp_path / "m")
    assert sent == []


def test_an_elm_job_on_s3_data_is_run_fetched_and_registered(
    sagemaker, empty_stack, acted, cli, tmp_path
):
    bucket = Objects(empty_stack.outputs["TrainingBucket"])
    for file in acted.iterdir():
        bucket.write(f"data/acted/{file.name}", file.read_bytes())
    sagemaker.runs = True
    args = [
        "train",
        "elm",
        f"s3://{bucket.bucket}/data/acted/labels.csv",
        "--out",
        tmp_path / "m",
        "--sagemaker",
    ]
    status, out, err = cli(*args)
    assert (status, "five folds of people" in out) == (0, True), err
    bundle = load_bundle(tmp_path / "m")
    auc = bundle.training["held_out"]["pooled"]["auc"]
    assert sagemaker.containers[0].metrics()["held_out_auc"] == pytest.approx(auc, abs=1e-4)
    assert re.search(rf"{bundle.id} +elm +auc {auc:.3f}", cli("model", "list")[1])
    assert empty_stack.shelf.pointer("elm").current is None
    assert cli("model", "promote", bundle.id)[0] == 0


def test_folds_run_as_parallel_jobs(sagemaker, sequences, cli, tmp_path):
    sagemaker.runs = True
    args = [
        "evaluate",
        "lstm",
        sequences,
        "--epochs",
        "1",
        "--json",
        "--predictions",
        tmp_path / "p.csv",
    ]
    remote = json.loads(cli(*args, "--sagemaker", "--jobs", "2")[1])
    assert [c.request["HyperParameters"]["fold"] for c in sagemaker.containers] == ["1/2", "2/2"]
    local = json.loads(cli(*args, "--overwrite")[1])
    assert remote["pooled"] == pytest.approx(local["pooled"], abs=1e-3)


def test_an_lstm_job_resumes_after_sigterm(sagemaker, sequences, lstm_folder, cli, tmp_path):
    options = ["--epochs", "40", "--fps", "1", "--sequence-fps", "1"]
    container = submit(
        cli, sagemaker, "train", "lstm", sequences, "--out", tmp_path / "second", *options
    )
    with container.start() as process:
        next(line for line in process.stdout if line.startswith("epoch 3 "))
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == 143
    assert not (container.root / "output/failure").exists()
    assert container.run() == 0
    assert "Resuming at step" in container.log
    assert {
        "train_mse",
        "windows_per_s",
        "held_out_pcc",
        "held_out_mae",
    } <= container.metrics().keys()
    bundle = load_bundle(container.root / "model")
    assert (bundle.id, bundle.is_complete) == (load_bundle(lstm_folder).id, True)


def test_an_elm_job_keeps_its_features_through_sigterm(sagemaker, acted, cli, tmp_path):
    (acted / "notes.txt").write_text("not for the job")
    container = submit(cli, sagemaker, "train", "elm", acted, "--out", tmp_path / "m")
    assert not list(container.root.rglob("notes.txt"))
    with container.start() as process:
        next(line for line in process.stdout if line.startswith("Dropped"))
        process.terminate()
    kept = {
        file: file.stat().st_mtime_ns for file in (container.root / "checkpoints").rglob("*.npz")
    }
    assert (process.returncode, len(kept)) == (-signal.SIGTERM, 20)
    assert container.run() == 0
    assert {file: file.stat().st_mtime_ns for file in kept} == kept


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"epochs": "many"}, "--epochs"),
        ({"epoch": "3"}, "`epoch`"),
        ({"data": '["nowhere"]', "preset": '"paper"'}, "nowhere does not exist"),
    ],
)
def test_a_failure_is_written_where_sagemaker_shows_it(change, cause, tmp_path):
    request = {"HyperParameters": {"command": "train", "kind": "lstm", "data": '["d"]'} | change}
    container = Container(request | {"InputDataConfig": [], "Environment": {}}, tmp_path)
    for channel in ("code", "pretrained"):
        (tmp_path / "input/data" / channel).mkdir(parents=True)
    assert container.run() == 1
    assert cause in (tmp_path / "output/failure").read_text()[:1024]


def test_data_that_the_job_could_not_read_is_refused_before_it_starts(
    sagemaker, acted, cli, tmp_path
):
    (tmp_path / "labels.csv").write_text(f"path,subject,pain\n{acted}/4.jpg,a,1")
    for data, cause in (
        ("s3://elsewhere/data", "reads only the stack's"),
        (tmp_path, "is outside"),
    ):
        assert cause in cli("train", "elm", data, "--out", tmp_path / "m", "--sagemaker")[2]
