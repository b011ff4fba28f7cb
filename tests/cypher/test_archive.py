import contextlib
import json
import os
import random
import zipfile
from pathlib import Path

import pytest

import interplex as ip

VERSION_1 = Path(__file__).parent / "format_1.zip"


def test_a_dataset_moves_whole(db, kit, name, tmp_path, either_path):
    net = kit.transport()
    db.save(name, net)
    db.write(name, kit.samples_like(kit.fit_like(net["rail"])), kit.fit_like(net["bus"]))
    db.query(
        """MATCH (a:Node {dataset: $name})-[r:BUS]->(b) WITH a, r, b LIMIT 1
        SET r.weight = 0.5, a:Checked,
          a.on = datetime('2020-06-01T12:00:00.123456789[Europe/Rome]'),
          a.days = [date('2020-01-01')], a.span = duration('P1M2DT0.5S'), a.raw = $raw,
          a.at = [point({x: 1, y: 2, z: 3})], a.gap = 0.0 / 0.0
        CREATE (a)-[:`odd type` {since: time('01:02+03:00')}]->(b)""",
        write=True,
        name=name,
        raw=b"\0\1",
    )
    before, file = kit.graph(db, name), tmp_path / "copy.zip"
    assert db.backup(file, name) == [name]
    assert db.restore(file, name=f"{name} moved") == [f"{name} moved"]
    assert kit.graph(db, f"{name} moved") == before
    assert db.results(f"{name} moved").stale.tolist() == [False, False, True]
    with pytest.raises(ip.StoreError, match="exists"):
        db.restore(file)
    with pytest.raises(ip.InputError, match="exists"):
        db.backup(file, name)
    db.remove_layer(name, "rail")
    db.restore(file, replace=True)
    assert kit.graph(db, name) == before
    assert len(db.record(name, "binned_samples").extra_links[0].source) == 20


def test_a_damaged_or_newer_backup_is_refused(db, name, tmp_path):
    whole, file = VERSION_1.read_bytes(), tmp_path / "bad.zip"
    for damaged in (whole[:-40], whole[:500] + bytes(20) + whole[520:], b"source,target"):
        file.write_bytes(damaged)
        with pytest.raises(ip.InputError, match="cut short, damaged"):
            db.restore(file, name=name)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("interplex.json", json.dumps({"format": 3}))
    with pytest.raises(ip.InputError, match="Upgrade Interplex"):
        db.restore(file)
    assert name not in set(db.datasets().name)


def test_a_store_of_format_1_opens(db, name):
    """The file has the graph, catalog and packed results of format 1. Never make it anew."""
    db.restore(VERSION_1, name=name)
    net = db.pull(name)
    assert net.describe()[["layer", "links"]].values.tolist() == [
        ["access", 12],
        ["rail", 60],
        ["bus", 30],
    ]
    assert net.nodes.columns.tolist() == ["id", "kind", "lat", "lon", "size"]
    assert db.results(name)[["name", "stale"]].values.tolist() == [
        ["binned", False],
        ["binned_samples", False],
    ]
    fit = db.record(name, "binned_samples").fit
    assert (fit.summary["entropy"], fit.tables["w"].links.tolist()) == (1.5, [3, 4])
    in_graph = db.query("surprising_links", dataset=name, layer="rail", limit=60)
    columns = ["source", "target", "p"]
    assert (
        fit.frames()["links"].sort_values("p")[columns].values.tolist()
        == in_graph[columns].values.tolist()
    )
    db.delete_result(name, "binned")
    assert db.query("MATCH (n:Node {dataset: $n})-[r]->() WHERE r.p >= 0 RETURN r", n=name).empty


def test_a_damaged_backup_is_refused_or_restored_whole(db, tmp_path):
    db.save("to damage", ip.datasets.us_airlines().select("F9"))
    db.backup(path := tmp_path / "copy.zip", "to damage")
    whole, expected, rng = path.read_bytes(), db.pull("to damage").links, random.Random(0)
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", "40"))):
        # The checksums cover the contents, so most damage goes to the directory at the end.
        at = len(whole) - 1 - rng.randrange(rng.choice([300, 300, len(whole)]))
        path.write_bytes(whole[:at] + rng.randbytes(1) + whole[at + rng.choice([1, 1, 1, 9]) :])
        with contextlib.suppress(ip.InputError):
            db.restore(path, replace=True)
        assert db.pull("to damage").links.equals(expected)


def test_a_repacked_backup_with_a_damaged_member_replaces_nothing(db, name, tmp_path, in_batches):
    """The file's own checksums hold, since they were made after the damage."""
    db.restore(VERSION_1, name=name)
    revision = "MATCH (d:Dataset {name: $name}) RETURN d.revision, d.pending"
    before, rng = db.query(revision, name=name), random.Random(0)
    with zipfile.ZipFile(VERSION_1) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    for member, data in members.items():
        at = rng.randrange(len(data) // 4, len(data) // 2)
        for damaged in (None, b"", b"[]", data[:at], data[:at] + bytes(9) + data[at:]):
            with zipfile.ZipFile(path := tmp_path / "bad.zip", "w") as archive:
                for key, value in (members | {member: damaged}).items():
                    if value is not None:
                        archive.writestr(key, value)
            with pytest.raises(ip.InputError, match=r"bad\.zip is cut short, damaged"):
                db.restore(path, name=name, replace=True)
    assert db.query(revision, name=name).equals(before)
