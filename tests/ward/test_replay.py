import json

import pytest

from support import write_video

HEADER = "source,frame,time_s,status,reason,pain_probability,pain,level,intensity,model"


def scores(path, pain_seconds, length_s=900, fps=1, blind=()):
    rows = [HEADER]
    for frame in range(length_s * fps):
        pain = int(time_s := frame / fps) in pain_seconds
        cells = (
            "no_face,,,"
            if int(time_s) in blind
            else f"ok,,{0.7 if pain else 0.1},{str(pain).lower()}"
        )
        rows.append(f"v.mp4,{frame},{time_s:.3f},{cells},,,m")
    path.write_text("\n".join(rows))
    return path


def alerts(cli, *args):
    status, out, err = cli("replay", *args, "--json")
    assert status == 0, err
    return [(a["opened_s"], a["closed_s"]) for a in json.loads(out)["sources"][0]["alerts"]]


@pytest.mark.parametrize("fps", [1, 5])
def test_two_episodes_apart_are_two_alerts(fps, cli, tmp_path):
    path = scores(tmp_path / "s.csv", [*range(10, 25), *range(700, 715)], fps=fps)
    assert [(int(opened), closed) for opened, closed in alerts(cli, path)] == [
        (21, 360),
        (711, None),
    ]
    assert (
        alerts(cli, path, "--sensitivity", "low") == alerts(cli, path, "--threshold", "0.8") == []
    )


def test_blindness_keeps_an_alert_open(cli, tmp_path):
    path = scores(tmp_path / "s.csv", [*range(10, 25), *range(700, 715)], blind=range(30, 690))
    assert alerts(cli, path) == [(21, None)]


def test_it_reads_what_score_writes(cli, grimace, tmp_path):
    video = write_video(tmp_path / "v.mp4", [grimace] * 13, fps=1)
    (tmp_path / "s.csv").write_text(cli("score", video, "--format", "csv")[1])
    assert "opens at 0:00:11" in cli("replay", tmp_path / "s.csv")[1]


def test_a_spreadsheets_copy_gives_the_same_alerts(cli, tmp_path):
    path = scores(tmp_path / "s.csv", range(10, 25))
    header, *rows = path.read_text().replace(",", ";").replace(".", ",").upper().splitlines()
    (tmp_path / "excel.csv").write_text("\r\n".join([header, *reversed(rows)]), "utf-8-sig")
    assert alerts(cli, tmp_path / "excel.csv") == alerts(cli, path)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["a.jpg,0,,ok,,0.1,false,,,m"], "needs the scores of a video"),
        (["v,0,0,fine,,0.1,false,,,m"], "`status`"),
        (["v,0,0,ok,,0.1,false,,,m", "v,1,60,ok,,0.1,false,,,m"], "--fps 1"),
        (["v,0,0,ok,,0.1,false,,,m", "v,0,0,ok,,0.9,true,,,m"], "two different scores"),
    ],
)
def test_a_file_that_cannot_be_replayed_says_why(rows, cause, cli, tmp_path):
    (tmp_path / "s.csv").write_text("\n".join([HEADER, *rows]))
    status, _, err = cli("replay", tmp_path / "s.csv")
    assert (status, cause in err) == (2, True)


def in_files(path, lengths_s, name="cam/night_{}.mp4"):
    """Pain throughout."""
    rows = [
        f"{name.format(part)},{second},{second},ok,,0.9,true,,,m"
        for part, length_s in enumerate(lengths_s)
        for second in range(length_s)
    ]
    path.write_text("\n".join([HEADER, *reversed(rows)]))
    return path


def opened(cli, *args):
    sources = json.loads(cli("replay", *args, "--json")[1])["sources"]
    return sorted((s["source"], a["opened_s"]) for s in sources for a in s["alerts"])


def test_a_recorders_parts_are_replayed_end_to_end(cli, tmp_path):
    path = in_files(tmp_path / "s.csv", [10] * 30 + [3])
    assert opened(cli, path) == [("cam/night_1.mp4", 1)]
    assert "31 files joined end to end" in cli("replay", path)[1]
    assert cli("replay", path, "--no-join")[1].count("too short for the rule") == 31


def test_videos_that_are_only_numbered_stay_apart_unless_joined(cli, tmp_path):
    path = in_files(tmp_path / "s.csv", [40, 25, 90], "patient{}.mp4")
    assert (len(opened(cli, path)), len(opened(cli, path, "--join"))) == (3, 1)
