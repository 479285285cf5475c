"""Error and speed on renders that the benchmark does not make, such as artists' scenes."""

from pathlib import Path
from statistics import mean

from harness import Harness, frame, table
from images import score
from quality import best_peer, blurred, row


def measure_error(harness: Harness, shots: list[Path]) -> None:
    scores = {}
    for shot in shots:
        truth = shot / "truth.exr"
        values = [score(truth, frame(shot, 2)), score(truth, best_peer(harness, shot))]
        values += [
            score(truth, blurred(harness, shot, more)) for more in ("--light-motion off", "")
        ]
        scores[shot.name] = values
    scores["**mean**"] = [mean(column) for column in zip(*scores.values(), strict=True)]
    header = ["Shot", "No blur", "Blender", "`--light-motion off`", "moblur"]
    table("PSNR in dB", header, [row(name, values) for name, values in scores.items()])


def measure_speed(harness: Harness, shots: list[Path]) -> None:
    rows = []
    for shot in shots:
        frame_count = len(list(shot.glob("sharp.*.exr")))
        commands = harness.peer(shot, 1, frame_count), harness.blur(shot), harness.floor(shot)
        peer, result, floor = (timing.seconds / frame_count for timing in harness.timed(*commands))
        lead = f"{peer / result:.1f}x"
        rows.append([shot.name, f"{peer:.3f}", f"{result:.3f}", lead, f"{floor:.3f}"])
    table("Seconds a frame", ["Shot", "Blender", "moblur", "Lead", "I/O floor"], rows)


def measure_shots(harness: Harness, directories: list[Path]) -> None:
    """Each directory has sharp.0001.exr onwards. With a truth.exr it is scored, else timed."""
    scored = [shot for shot in directories if (shot / "truth.exr").exists()]
    timed = [shot for shot in directories if shot not in scored]
    if scored:
        measure_error(harness, scored)
    if timed:
        measure_speed(harness, timed)
