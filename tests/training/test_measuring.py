"""`evaluate --model`, and `report` on what `score` wrote."""

import csv
import io
import json

import pytest

from support import WALL, run_python, saved


@pytest.fixture
def ward(tmp_path, monkeypatch, calm, grimace):
    """Two people. One picture of pain and one without show no face."""
    monkeypatch.chdir(tmp_path)
    lines = ["path,subject,pain,baseline,ward"]
    for name, pixels, labels in (
        ("rest", calm, "a,0,1,east"),
        ("calm", calm[:, ::-1], "a,0,0,east"),
        ("crying", grimace, "b,1,0,west"),
        ("unseen-pain", WALL, "b,1,0,west"),
        ("unseen", WALL // 2, "a,0,0,east"),
    ):
        saved(tmp_path / f"data/{name}.jpg", pixels)
        lines.append(f"{name}.jpg,{labels}")
    (tmp_path / "data/labels.csv").write_text("\n".join(lines))
    (tmp_path / "data/calm.csv").write_text("\n".join(lines[:3]))


def assert_unscored_pain_is_missed(result):
    assert (result["frames"], result["unscored"], result["unscored_pain"]) == (5, 2, 1)
    assert result["confusion"] == [[2, 0], [1, 1]]  # the unseen calm face is no right answer
    assert [result["pooled"][n] for n in ("sensitivity", "scored", "auc")] == [0.5, 0.6, 1]


def test_a_model_is_measured_by_any_column_and_report_says_the_same(ward, cli, scorer):
    result = json.loads(cli("evaluate", "--model", "starter", "data", "--by", "ward", "--json")[1])
    assert_unscored_pain_is_missed(result)
    assert (result["threshold"], result["people_trained_on"]) == (scorer.threshold(), 0)
    assert result["groups"]["ward"]["west"]["scored"] == 0.5
    assert (result["with_baseline"]["frames"], result["with_baseline"]["unscored"]) == (2, 1)
    reported = json.loads(cli("report", "predictions.csv", "--by", "ward", "--json")[1])
    assert reported.items() <= result.items()


def test_a_set_with_one_class_is_measured_without_torch(ward, tmp_path):
    for module in ("torch", "scipy"):
        (tmp_path / f"{module}.py").write_text("raise ImportError")
    args = ["evaluate", "--model", "starter", "data/calm.csv", "--json", "--report", "r.html"]
    pooled = json.loads(run_python("-m", "painwatch_ops", *args).stdout)["pooled"]
    assert (pooled["flagged"], pooled["specificity"], pooled["auc"]) == (0, 1, None)
    assert "Cut-off" in (tmp_path / "r.html").read_text()


def test_a_model_measured_on_its_own_training_data_says_so(data, cli, tmp_path):
    out = cli("evaluate", "--model", "starter", data / "yale", "--predictions", tmp_path / "p.csv")[
        1
    ]
    assert "NOT held out: its training data has 7 of these people" in out


def test_an_lstm_is_measured_on_sequences(lstm_folder, sequences, cli, tmp_path):
    args = ["--sequence-fps", 1, "--task", "intensity", "--predictions", tmp_path / "p.csv"]
    result = json.loads(cli("evaluate", "--model", lstm_folder, sequences, "--json", *args)[1])
    assert (result["frames"], result["people_trained_on"]) == (8 * (40 - 15), 4)
    assert "synthetic" in result["protocol"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["data"], "say `evaluate elm DATA`"),
        (["elm"], "say `evaluate elm DATA`"),
        (["--model", "starter", "data", "--fold", 2], "takes no --fold"),
        (["--model", "starter", "data", "--by", "age"], "no column `age`"),
        (["--model", "data", "data"], "not a model bundle"),
    ],
)
def test_a_mistake_in_evaluate_names_the_cause(args, cause, ward, cli):
    status, _, err = cli("evaluate", *args)
    assert (status, cause in err) == (2, True)


def test_report_joins_scores_rows_to_labels(ward, cli, tmp_path):
    (tmp_path / "scores.csv").write_text(cli("score", "data", "--format", "csv")[1])
    result = json.loads(cli("report", "scores.csv", "--labels", "data", "--json")[1])
    assert_unscored_pain_is_missed(result)
    assert result["groups"]["ward"]["east"]["frames"] == 3
    assert "has a row already" in cli("report", "scores.csv", "scores.csv", "--labels", "data")[2]


def test_report_reads_rows_that_a_user_has_joined_and_keeps_the_models_decisions(
    ward, cli, tmp_path
):
    rows = list(csv.DictReader(io.StringIO(cli("score", "data", "--format", "csv")[1])))
    with (tmp_path / "joined.csv").open("w") as file:
        writer = csv.DictWriter(file, [*rows[0], "subject", "label"])
        writer.writeheader()
        for row in rows:
            hurts = "crying" in row["source"] or "pain" in row["source"]
            flagged = {"pain_probability": 0.3} if row["pain"] == "true" else {}
            writer.writerow(row | flagged | {"subject": hurts, "label": int(hurts)})
    result = json.loads(cli("report", "joined.csv", "--json")[1])
    assert_unscored_pain_is_missed(result)
    assert (result["cutoff"]["source"], result["cutoff"]["value"]) == ("model", 0.3)
    assert "with pain in 1. Those count as missed" in cli("report", "joined.csv")[1]

    stricter = json.loads(cli("report", "joined.csv", "--threshold", 0.4, "--json")[1])
    assert (stricter["pooled"]["sensitivity"], stricter["cutoff"]["value"]) == (0, 0.4)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("subject,label,prediction,pain\na,1,0.4,1", "0.5 or more is flagged, since the rows"),
        ("subject,label,prediction\na,1,\nb,0,", "Frames not scored: 2, with pain in 1."),
        ("subject,label,status,pain_probability\na,1,ok,", "is empty, yet the frame was scored"),
        ("subject,label,status,pain_probability,pain\na,1,no_face,NA,NA", "Frames not scored: 1,"),
        ("subject,label,guess\na,1,0.5", "there is no `prediction`"),
    ],
)
def test_report_says_how_it_read_the_rows(text, says, cli, tmp_path):
    (tmp_path / "p.csv").write_text(text)
    assert says in "".join(cli("report", tmp_path / "p.csv")[1:])
