import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_cards import START, frame, save, write_clip

from surefoot import Scores
from surefoot.estimate import Estimate
from surefoot.io.images.boxes import Boxes
from surefoot.io.images.folders import list_images
from surefoot.io.runs import Run, write_run

CLASSES = ["empty", "fox", "=jay", "person"]
ROWS = [  # camera, burst, seconds after START, label
    ("007", 1, 0, "fox"),
    ("007", 1, 1, "fox"),
    ("007", 1, 2, "empty"),
    ("007", 2, 1800, "fox"),
    ("007", 3, 3600, "fox"),
    ("007", 4, 3700, "=jay"),
    ("007", 5, 9000, "empty"),
    ("ridge/B", 6, 0, "person"),
    ("ridge/B", 7, None, "fox"),
]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cameras, bursts, seconds, labels = zip(*ROWS, strict=True)
    times = np.datetime64(START, "s") + np.array(
        [s if s is not None else "NaT" for s in seconds], "m8[s]"
    )
    paths = [f"{camera}/{row}.jpg" for row, camera in enumerate(cameras[:-1])] + ["ridge/B/a..mp4"]
    for path in paths[:-1]:
        save(frame(0), tmp_path / "cards" / path)
    write_clip(tmp_path / "cards" / paths[-1], 0, None)
    chances = 0.05 + 0.8 * (np.array(labels)[:, None] == CLASSES)
    stored = {
        "camera": np.array(cameras),
        "burst": np.array(bursts),
        "capture_time": times,
        "box": np.tile(np.float32([0.1, 0.2, 0.3, 0.4]), (len(ROWS), 1)),
        "video_time": np.float32([np.nan] * 8 + [1.5]),
    }
    scores, settings = Scores.from_probabilities(chances, CLASSES), {"background": "empty"}
    run = Run(tmp_path / "cards", paths, scores, settings, [], [], Estimate(0.8, 0, 1), stored)
    columns = {"path": paths, "label": labels, "camera": cameras, "capture_time": times.tolist()}
    return write_run(run, columns, "predictions.csv")


def records(cli, table, *options):
    outcome = cli("export", table, "--format", "records", "-o", "records.csv", *options)
    assert outcome.code == 0, outcome.err
    return pd.read_csv("records.csv", dtype=str, keep_default_na=False)


def edit(table, change):
    rows = pd.read_csv(table, dtype=str)
    change(rows)
    rows.to_csv(table, sep=";", index=False)


def test_records_are_half_an_hour_apart(cli, table):
    wanted = ["Station", "Species", "DateTimeOriginal", "delta.time.secs", "n_images"]
    assert records(cli, table)[wanted].to_numpy().tolist() == [
        ["007", "'=jay", "2024-05-01 07:01:40", "0", "1"],
        ["007", "fox", "2024-05-01 06:00:00", "0", "3"],
        ["007", "fox", "2024-05-01 07:00:00", "1800", "1"],
        ["ridge/B", "fox", "", "0", "1"],
        ["ridge/B", "person", "2024-05-01 06:00:00", "0", "1"],
    ]
    assert len(records(cli, table, "--independence", 60)) == 4
    assert len(records(cli, table, "--independence", 0)) == 6


def test_a_spreadsheets_changes_are_no_edits_and_a_persons_are(cli, table):
    def change(rows):
        rows["camera"] = rows["camera"].str.lstrip("0")
        rows["capture_time"] = pd.to_datetime(rows["capture_time"]).dt.strftime("%m/%d/%y %I:%M %p")
        rows.loc[0, "label"], rows.loc[6, "label"] = "Fox ", "badger"
        rows.loc[8, "capture_time"] = "2024-06-01 12:00:00"

    edit(table, change)
    found = records(cli, table)[["Station", "Species", "DateTimeOriginal", "LabelledBy"]]
    assert found.iloc[[0, 1, 2, 4]].to_numpy().tolist() == [
        ["007", "'=jay", "2024-05-01 07:01:40", "model"],
        ["007", "badger", "2024-05-01 08:30:00", "person"],
        ["007", "fox", "2024-05-01 06:00:00", "model"],
        ["ridge/B", "fox", "2024-06-01 12:00:00", "model"],
    ]


def test_an_ambiguous_new_time_is_refused(cli, table):
    edit(table, lambda rows: rows.replace({"2024-05-01 06:00:01": "2/3/2025 6:00"}, inplace=True))
    assert "2/3/2025" in cli("export", table, "--format", "records", "-o", "r.csv").err


def test_megadetector_json_reads_back_as_boxes(cli, table):
    edit(table, lambda rows: rows.replace({"'=jay": "fox"}, inplace=True))
    assert cli("export", table, "--format", "megadetector", "-o", "md.json").code == 0
    content = json.loads(Path("md.json").read_text())
    images, (detection,) = content["images"], content["images"][0]["detections"]
    number, chance = detection["classifications"][0]
    assert (content["classification_categories"][number], detection["conf"]) == ("fox", 0.95)
    assert chance == pytest.approx(0.85 / 0.95, abs=1e-4)
    assert [row for row, image in enumerate(images) if image["labelled_by"] == "person"] == [5]
    listing = list_images("cards", videos=True)
    found = Boxes.read("md.json", listing).of(listing)
    assert (found[2].confidence, found[7].kind, found[8].seconds) == (0, "person", 1.5)


def package(cli, table, deployments):
    Path("places.csv").write_text(deployments)
    return cli("export", table, "--format", "camtrap-dp", "--deployments", "places.csv", "-o", "dp")


PLACES = """Station;Lat;Lon;Setup date;Retrieval date;UTC offset;habitat
7;9,15;-79,85;2024-04-30;2024-05-01 06:45;-5;forest
7;9,16;-79,85;2024-05-01 06:45;2024-05-20;-5;
b;9,2;-79,8;;;America/Panama;
idle;9,3;-79,7;2024-04-01;2024-06-01;;
"""


def test_camtrap_dp_gives_each_file_its_deployment_and_event(cli, table):
    assert package(cli, table, PLACES).code == 0
    places, media = pd.read_csv("dp/deployments.csv"), pd.read_csv("dp/media.csv")
    assert places["deploymentID"].tolist() == ["7", "7 (2)", "b", "idle"]
    assert places["timestampIssues"].notna().tolist() == [False, False, True, True]
    assert places["deploymentEnd"][1] == "2024-05-20T23:59:59-05:00"
    assert media["deploymentID"].tolist() == ["7"] * 4 + ["7 (2)"] * 3 + ["b"] * 2
    assert media["timestamp"][7] == "2024-05-01T06:00:00-05:00"
    seen = pd.read_csv("dp/observations.csv")
    events = seen[seen["observationLevel"] == "event"]
    assert events["observationType"].value_counts().to_dict() == {
        "animal": 4,
        "human": 1,
        "blank": 1,
    }
    assert sorted(seen["mediaID"].dropna()) == sorted(media["mediaID"])


def test_camtrap_dp_is_valid(cli, table, shared_data):
    import frictionless
    import jsonschema

    assert package(cli, table, PLACES).code == 0
    descriptor, schemas = (
        json.loads(Path("dp/datapackage.json").read_text()),
        shared_data / "camtrap-dp",
    )
    profile = json.loads((schemas / "camtrap-dp-profile.json").read_text())
    # These two parts are addresses of other schemas.
    del profile["allOf"][0], profile["allOf"][0]["properties"]["spatial"]["$ref"]
    jsonschema.validate(descriptor, profile)
    del descriptor["profile"]
    for resource in descriptor["resources"]:
        resource["schema"] = json.loads((schemas / Path(resource["schema"]).name).read_text())
    report = frictionless.Package(descriptor, basepath="dp").validate()
    assert report.valid, report.flatten(["message"])
    assert [task.stats["rows"] for task in report.tasks] == [4, 9, 15]


@pytest.mark.parametrize("dates", ["02/04/2024;30/05/2024", "4/2/2024;5/30/2024", "2 Apr 2024;"])
def test_a_date_is_read_where_the_table_leaves_no_doubt(cli, table, dates):
    assert package(cli, table, PLACES.replace("2024-04-01;2024-06-01", dates)).code == 0
    assert pd.read_csv("dp/deployments.csv")["deploymentStart"][3] == "2024-04-02T00:00:00+00:00"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("b;", "c;", "no row for the cameras 'ridge/B'"),
        ("9,2;", "9°12'N;", "decimal degrees"),
        ("2024-04-30", "04/05/2024", "as 2024-05-31"),
        ("America/Panama", "Panama City", "time zone"),
    ],
)
def test_faulty_deployments_are_named(cli, table, old, new, cause):
    assert cause in package(cli, table, PLACES.replace(old, new)).err
    assert not Path("dp").exists()
