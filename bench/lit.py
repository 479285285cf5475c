"""Shots with shadows, reflections and glass, whose light moves otherwise than its surface."""

from pathlib import Path
from statistics import mean

import numpy as np
import synthetic
from harness import Harness, frame, table
from images import Channels, Pixels, beauty, displayed, psnr, read, score, write_picture
from quality import best_peer, blurred, row

TUNING = ("shadow", "chase", "chrome", "wet", "window", "veil", "fur", "focus", "wall", "flash")
HELD_OUT = dict.fromkeys(("mill", "showroom", "lantern", "fog"), "--samples 48 --truth-samples 256")
HELD_OUT["street"] = "--width 1920 --samples 16 --truth-samples 64"
LOBES = {"Diffuse": "Diff", "Glossy": "Gloss"}
OFF = "--light-motion off"
SETTINGS = {f"`{OFF}`": OFF, "moblur": ""}


def rendered(harness: Harness, group: str, shot: str, options: str) -> Path:
    return harness.rendered(group, shot, options, "production.py")


def tuning_shot(harness: Harness, shot: str) -> Path:
    return rendered(harness, "lit", shot, "--samples 96 --own-blur")


def held_out_shot(harness: Harness, shot: str) -> Path:
    return rendered(harness, "lit-held-out", shot, f"{HELD_OUT[shot]} --own-blur")


def scores(harness: Harness, folder: Path) -> list[float]:
    truth = folder / "truth.exr"
    others = [score(truth, frame(folder, 2)), score(truth, best_peer(harness, folder))]
    ours = [score(truth, blurred(harness, folder, options)) for options in SETTINGS.values()]
    return [*others, *ours, score(truth, folder / "own.exr")]


def shot_table(harness: Harness, title: str, folders: list[Path]) -> None:
    results = {folder.name: scores(harness, folder) for folder in folders}
    results["**mean**"] = [mean(column) for column in zip(*results.values(), strict=True)]
    header = ["Shot", "No blur", "Blender", *SETTINGS, "Cycles"]
    table(title, header, [row(name, values) for name, values in results.items()])


def against_truth(harness: Harness) -> None:
    tuning = [tuning_shot(harness, shot) for shot in TUNING]
    shot_table(harness, "PSNR in dB on the lit shots used for tuning", tuning)
    held_out = [held_out_shot(harness, shot) for shot in HELD_OUT]
    shot_table(harness, "On lit shots that were held out", held_out)


def lobe(channels: Channels, name: str) -> Pixels:
    """The diffuse or the glossy light. Older versions of Blender shorten the passes' names."""

    def layer(part: str, short: str) -> Pixels:
        stem = f"ViewLayer.{name} {part}"
        if f"{stem}.R" not in channels:
            stem = f"ViewLayer.{LOBES[name]}{short}"
        return np.dstack([channels[f"{stem}.{c}"] for c in "RGB"])

    return (layer("Direct", "Dir") + layer("Indirect", "Ind")) * layer("Color", "Col")


def run_scores(harness: Harness, folder: Path, numbers: range, options: str = "") -> list[float]:
    truths = {n: folder / ("truth.exr" if n == 2 else f"truth180.{n:04}.exr") for n in numbers}
    return [score(truth, blurred(harness, folder, options, n)) for n, truth in truths.items()]


def passes_and_time(harness: Harness) -> None:
    options = "--width 480 --samples 48 --truth-samples 192 --light-passes"
    rows = []
    for shot in ("chase", "wet"):
        folder = rendered(harness, "lit-passes", shot, options)
        truth = read(folder / "truth.exr")
        results = [read(frame(folder, 2))]
        results += [read(blurred(harness, folder, more)) for more in SETTINGS.values()]
        for name in LOBES:
            wanted = displayed(lobe(truth, name))
            values = [psnr(wanted, displayed(lobe(result, name))) for result in results]
            rows.append(row(f"`{shot}`: {name.lower()}", values))
    table("Light passes", ["Light", "No blur", *SETTINGS], rows)

    numbers = range(1, 13)
    options = "--width 480 --seed 2 --frames 12 --samples 24 --truth-samples 96 --truth-frames "
    folder = rendered(harness, "lit-run", "wall", options + " ".join(map(str, numbers)))
    rows = [
        row(name, run_scores(harness, folder, numbers, more)) for name, more in SETTINGS.items()
    ]
    table("Twelve frames of `wall`", ["Frame", *map(str, numbers)], rows)


def at_8k(harness: Harness) -> None:
    """Whether light motion is found as well where everything is twelve times as large."""
    rows = []
    for shot in ("chase", "wet", "wall"):
        folder = tuning_shot(harness, shot)
        truth = displayed(beauty(folder / "truth.exr"))
        height, width, _ = truth.shape
        values = []
        for source in (folder, synthetic.made(synthetic.twelve_times, folder, 3)):
            for options in SETTINGS.values():
                result = beauty(blurred(harness, source, options))
                factor = result.shape[0] // height
                means = result.reshape(height, factor, width, factor, 4).mean(axis=(1, 3))
                values.append(psnr(truth, displayed(means)))
        rows.append(row(shot, values))
    header = [f"{size}: {name}" for size in ("640", "8K") for name in SETTINGS]
    table("Enlarged to 8K, blurred and shrunk again", ["Shot", *header], rows)


def pictures(harness: Harness) -> None:
    """The README's comparison: one column for each source, with a crop of each of three shots."""
    crops = {"wall": (270, 70), "chase": (70, 190), "window": (170, 110)}
    columns: dict[str, list[Pixels]] = {"sharp": [], "blender": [], "moblur": [], "truth": []}
    for shot, (x, y) in crops.items():
        folder = tuning_shot(harness, shot)
        paths = (
            frame(folder, 2),
            best_peer(harness, folder),
            blurred(harness, folder),
            folder / "truth.exr",
        )
        for column, path in zip(columns.values(), paths, strict=True):
            column.append(beauty(path)[y : y + 140, x : x + 230])
    for name, column in columns.items():
        write_picture(harness.out / f"{name}.jpg", np.vstack(column))
    print(f"\nThe README's pictures are in {harness.out}.")
