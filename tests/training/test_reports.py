import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn import metrics


@pytest.fixture
def report(cli, tmp_path):
    def run(rows, *args, header="subject,label,prediction"):
        path = tmp_path / "predictions.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        status, out, err = cli("report", path, "--json", *args)
        return json.loads(out) if status == 0 else err

    return run


def icc_by_anova(first, second):
    """ICC(3,1), as Shrout and Fleiss (1979) define it."""
    ratings = np.column_stack([first, second])
    by_target = ratings.mean(axis=1, keepdims=True)
    between = 2 * by_target.var(ddof=1)
    residuals = ratings - by_target - ratings.mean(axis=0) + ratings.mean()
    error = (residuals**2).sum() / (len(ratings) - 1)
    return (between - error) / (between + error)


def intensity_oracle(label, value):
    return {
        "mae": metrics.mean_absolute_error(label, value),
        "mse": metrics.mean_squared_error(label, value),
        "pcc": pearsonr(label, value).statistic,
        "icc": icc_by_anova(label, value),
    }


def test_intensity_metrics_match_independent_ones(report):
    rng = np.random.default_rng(0)
    subject, label = rng.integers(0, 4, 200), rng.integers(0, 6, 200)
    value = 0.6 * label + subject / 3 + rng.standard_normal(200)
    result = report(zip(subject, label, value, strict=True))

    each = [intensity_oracle(label[subject == s], value[subject == s]) for s in range(4)]
    assert result["pooled"] == pytest.approx(intensity_oracle(label, value) | {"scored": 1})
    for name in each[0]:
        assert result["subject_mean"][name] == pytest.approx(np.mean([m[name] for m in each]))
    assert result["always_zero"]["mae"] == pytest.approx(label.mean())


def test_flat_labels_are_left_out_of_the_mean_pcc_and_flat_predictions_are_not(report):
    right, flat_label = (
        [("a", 0, 0.5), ("a", 4, 4.5)],
        [("b", 0.1, 1), ("b", 0.1, 2), ("b", 0.1, 3)],
    )
    mean = report(right + flat_label)["subject_mean"]
    assert (mean["pcc"], mean["subjects_left_out_of_pcc"], mean["mae"]) == (1, 1, 1.2)
    mean = report([*right, ("c", 0, 0.7), ("c", 4, 0.7)])["subject_mean"]
    assert (mean["pcc"], mean["subjects_left_out_of_pcc"]) == (0.5, 0)
    assert report(flat_label)["pooled"]["pcc"] is None


def test_pain_metrics_match_scikit_learn(report):
    rng = np.random.default_rng(1)
    label = rng.integers(0, 2, 300)
    value = (0.3 * label + 0.7 * rng.random(300)).round(1)  # with ties
    result = report(zip(rng.integers(0, 9, 300), label, value, strict=True))

    flagged = value >= 0.5
    recalls = metrics.recall_score(label, flagged, average=None)
    expected = {
        "auc": metrics.roc_auc_score(label, value),
        "accuracy": metrics.accuracy_score(label, flagged),
        "sensitivity": recalls[1],
        "specificity": recalls[0],
        "precision": metrics.precision_score(label, flagged),
        "f_measure": metrics.f1_score(label, flagged),
        "g_mean": np.sqrt(recalls.prod()),
    }
    assert {name: result["pooled"][name] for name in expected} == pytest.approx(expected)
    assert result["confusion"] == metrics.confusion_matrix(label, flagged).tolist()
    assert result["always_zero"]["accuracy"] == pytest.approx(1 - label.mean())
    assert sum(part["frames"] for part in result["calibration"]) == 300


def test_level_metrics_match_scikit_learn(report):
    label, value = np.random.default_rng(2).integers(0, 4, (2, 200))
    result = report(zip(np.arange(200) % 5, label, value, strict=True))
    assert result["task"] == "level"
    assert result["pooled"]["f_measure"] == pytest.approx(
        metrics.f1_score(label, value, average="macro")
    )
    precisions = metrics.precision_score(label, value, average=None)
    assert [row["precision"] for row in result["per_class"]] == pytest.approx(precisions)


def test_intervals_resample_people_so_more_frames_of_them_add_no_certainty(report):
    rows = [(subject, 2, 2.5 + subject) for subject in range(6)]
    low, high = report(rows)["intervals"]["mae"]
    assert low < 2.2 < 3.8 < high
    assert report(rows * 50)["intervals"]["mae"] == pytest.approx([low, high])


def test_the_html_report_is_whole_and_keeps_text_as_text(report, tmp_path):
    rows = [(n % 4, n % 3 % 2, n / 20, f"<script>{n % 2}", n / 30) for n in range(20)]
    header = "subject,label,prediction,Ward,prediction_with_baseline"
    result = report(rows, "--report", tmp_path / "r.html", "--by", "ward", header=header)
    page = (tmp_path / "r.html").read_text()
    assert result["groups"]["ward"]["<script>0"]["frames"] == 10
    assert "<script>" not in page
    for part in ("Confusion matrix", ">ROC<", ">Calibration<", "By ward", "95% interval"):
        assert page.count(part) == 2  # once for each head
    assert f"{result['with_baseline']['pooled']['auc']:.3f}" in page


@pytest.mark.browser
def test_a_long_group_name_leaves_the_figures_on_the_page(report, tmp_path):
    names = (os.environ.get("PAINWATCH_CHROMIUM", "chromium"), "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on the PATH, or named by PAINWATCH_CHROMIUM")
    rows = [("a", n % 2, n / 4, "x" * 200 if n < 2 else "a long name " * 20) for n in range(4)]
    report(rows, "--report", page := tmp_path / "r.html", header="subject,label,prediction,ward")
    with page.open("a") as file:
        file.write(
            "<script>const table = [...document.querySelectorAll('table')].pop();"
            "document.title = `${table.rows.length} rows, `"
            "+ `${table.scrollWidth - table.clientWidth} px hidden`</script>"
        )
    options = ["--headless", "--no-sandbox", "--window-size=1100,800", "--dump-dom"]
    options += [f"--user-data-dir={tmp_path / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    shown = subprocess.run([chromium, *options, page], capture_output=True, text=True, timeout=60)
    assert "<title>3 rows, 0 px hidden</title>" in shown.stdout


def test_a_report_replaces_an_earlier_report_and_no_other_page(report, tmp_path):
    rows, page = [("a", 1, 0.9), ("a", 0, 0.2)], tmp_path / "r.html"
    assert report(rows, "--report", page) == report(rows, "--report", page)
    page.write_text("<h1>My thesis</h1>")
    assert "exists" in report(rows, "--report", page)
    assert page.read_text() == "<h1>My thesis</h1>"


def test_rounding_error_does_not_change_the_task_and_a_real_change_is_said(report, caplog):
    result = report([("a", 1, 1.0000001), ("a", 0, -1e-9), ("a", 0, 0.2)])
    assert (result["task"], result["confusion"], caplog.text) == ("pain", [[2, 0], [0, 1]], "")
    assert report([("a", 3, 2.0000001), ("a", 0, 0)])["task"] == "level"
    assert report([("a", 1, 1.3), ("a", 0, 0.2)])["task"] == "intensity"
    assert "taken to be intensity" in caplog.text


@pytest.mark.parametrize(
    ("rows", "args", "cause"),
    [
        ([("a", 1, "nan")], [], "line 2: `prediction` is 'nan'"),
        ([("a", 1, 0.5), ("a", "", 0.5)], [], "line 3: `label` is empty"),
        ([("a", 1, 0.5), ("Total", 1, 0.5)], [], "line 3: this looks like a total"),
        ([("a", 1, 0.5)], ["--by", "ward"], "no column `ward`"),
        ([("a", 4, 0.5)], ["--task", "pain"], "labels of 0 or 1"),
    ],
)
def test_bad_predictions_name_the_cause(rows, args, cause, report):
    assert cause in report(rows, *args)
