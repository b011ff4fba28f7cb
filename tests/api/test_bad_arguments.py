"""Whatever is typed for an option or argument, a command gives a result or a clear error."""

import os
import random
import shlex

import click
import pytest
from click.testing import CliRunner

import interplex as ip
from interplex.cli import main

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "15"))
LINES = [
    "load made links.csv --nodes nodes.csv --replace",
    "export fuzz out.csv",
    "fit fuzz --layer F9 --name other",
    "fit fuzz --layer F9 --model cost --cost 'max(d,9)^0.5' --name other",
    "compare fuzz --layer B6 --model degree",
    "sample fuzz --fit binned --layer F9 -n 2",
    "overlap fuzz",
    "predict fuzz --fit binned --layer F9",
    "generate fuzz --layer drawn --degrees 3 --d0 500 --replace",
    "test fuzz clustering --layer F9 --fit binned --samples 5",
    "theory exponential:theta=0.7,d0=1.3 power:degree=3,delta=5",
    "infer made gene=genes.csv --replace",
    "differential made genes.csv --by groups.csv:group --permutations 20 --replace",
    "partial made genes.csv --method ridge --replace",
    "sweep fuzz F9 --thresholds 0.5,2",
    "backbone fuzz disparity --layer F9 --replace",
    "measure fuzz robustness --layer F9 --repeats 2",
    "measure fuzz paths --layer F9",
    "communities fuzz --layer F9",
    "query nodes_within fuzz id=DEN radius=100",
    "show fuzz binned --layer F9",
]
WORDS = ["", " ", "0", "1", "2", "-1", "0.5", "1e-320", "1e308", "nan", "inf", "9" * 30, "²", "٣"]
WORDS += ["d", "F9", "id", "lat", "gene", "noise", "genes.csv", "é", "'", "`", "$x", "[1]", "null"]
MARKS = ",=:()^-."
# These two would reach for an address, and wait for the keyboard.
LEFT_OUT = {"scheduler", "file"}


@pytest.fixture(scope="module")
def folder(db, tmp_path_factory):
    folder, net = tmp_path_factory.mktemp("fuzz"), ip.datasets.us_airlines().select(["F9", "B6"])
    db.save("fuzz", net)
    net.links.head(20).to_csv(folder / "links.csv", index=False)
    net.nodes.to_csv(folder / "nodes.csv", index=False)
    genes = ip.datasets.tcga()["gene"].iloc[:40, :6]
    genes.to_csv(folder / "genes.csv")
    genes.assign(group=["a", "b"] * 20)["group"].to_csv(folder / "groups.csv")
    return folder


def scrap(rng):
    return "".join(
        rng.choice(MARKS if k % 2 else WORDS) for k in range(rng.choice([1, 1, 2, 3, 5]))
    )


def damaged(words, rng):
    options = [
        option.opts[0]
        for option in main.commands[words[0]].params
        if isinstance(option, click.Option) and not option.is_flag and option.name not in LEFT_OUT
    ]
    if options and rng.random() < 0.7:
        return [*words, rng.choice(options), scrap(rng)]
    at = rng.choice([k for k, word in enumerate(words) if k and not word.startswith("-")])
    cut = rng.randrange(len(words[at]) + 1)
    changed = words[at][:cut] + scrap(rng) + words[at][cut + rng.randrange(9) :]
    return [*words[:at], changed, *words[at + 1 :]]


@pytest.mark.parametrize("line", LINES)
def test_fuzz_commands(line, folder, cli, monkeypatch):
    monkeypatch.chdir(folder)
    words, rng, crashes = shlex.split(line), random.Random(line), []
    cli("fit", "fuzz", "--layer", "F9")
    cli(*words)
    for _ in range(ROUNDS):
        typed = damaged(words, rng)
        error = CliRunner().invoke(main, typed).exception
        if not isinstance(error, SystemExit | None):
            crashes.append(f"{shlex.join(typed)}: {error!r}")
    assert not crashes, "\n".join(crashes)
