"""Time and memory."""

import json
from pathlib import Path
from statistics import geometric_mean

import synthetic
from harness import Command, Harness, Timing, frame, frames, run, table

SHOTS = ("cross", "truck", "lit")
FRAMES = 6
LIT_SHOTS = ("chase", "wet", "wall")
LIT_FRAMES = 4


def sequence(harness: Harness, shot: str) -> Path:
    return harness.rendered(
        "timing", shot, f"--width 1920 --frames {FRAMES} --samples 3 --truth-samples 0"
    )


def lit_sequence(harness: Harness, shot: str) -> Path:
    options = f"--width 1920 --frames {LIT_FRAMES} --samples 8 --truth-samples 0"
    return harness.rendered("lit-timing", shot, options, "production.py")


def against_blender(harness: Harness) -> None:
    rows = []
    for shots, find, count in ((SHOTS, sequence, FRAMES), (LIT_SHOTS, lit_sequence, LIT_FRAMES)):
        leads = []
        for shot in shots:
            folder = find(harness, shot)
            (peer,) = harness.timed(harness.peer(folder, 1, count), runs=1)
            ours, *others = harness.timed(
                harness.blur(folder),
                harness.blur(folder, "--light-motion off"),
                harness.blur(folder, "--method classic"),
                harness.floor(folder),
            )
            leads.append(peer.seconds / ours.seconds)
            times = [f"{t.seconds / count:.3f}" for t in (peer, ours, *others)]
            memory = f"{peer.peak_mb:.0f} / {ours.peak_mb:.0f}"
            rows.append([shot, *times[:2], f"{leads[-1]:.1f}x", *times[2:], memory])
        rows.append(["geometric mean", "", "", f"**{geometric_mean(leads):.1f}x**", *[""] * 4])
    header = ["Shot", "Blender", "moblur", "Lead", "`--light-motion off`", "classic", "I/O floor"]
    table("Seconds a 1080p frame", [*header, "Peak MB: Blender / moblur"], rows)


def ratio_row(case: str, *timings: Timing, scale: float = 1) -> list[str]:
    timing, base = timings
    ratio = timing.seconds / base.seconds / scale
    return [
        case,
        f"{timing.seconds:.3f}",
        f"{base.seconds:.3f}",
        f"{ratio:.2f}x",
        f"{timing.peak_mb:.0f}",
    ]


RATIO_HEADER = ["Case / what it is set against", "Seconds", "Against", "Ratio", "Peak MB"]


def scaling(harness: Harness) -> None:
    blur, timed = harness.blur, harness.timed
    truck = sequence(harness, "truck")
    still = synthetic.made(synthetic.still, truck, FRAMES)
    long = synthetic.linked(truck, [1 + n % FRAMES for n in range(100)])
    short = synthetic.linked(truck, [1, 2, 3])
    large = harness.rendered("8k", "truck", "--width 7680 --samples 1 --truth-samples 0")
    rows = [ratio_row("nothing moves / I/O floor", *timed(blur(still), harness.floor(still)))]
    for method in ("layered", "classic"):
        option = f"--method {method}"
        one, two, slow = timed(
            blur(truck, f"{option} --threads 1"),
            blur(truck, f"{option} --threads 2"),
            blur(truck, f"{option} --threads 2 --shutter-angle 720"),
        )
        rows.append(ratio_row(f"{method}: one thread / two", one, two))
        rows.append(ratio_row(f"{method}: 720 degrees / 180", slow, two))
        (big,), (small,) = timed(blur(large, option), runs=1), timed(blur(short, option))
        memory = f"{big.peak_mb / small.peak_mb / 16:.2f}x the memory"
        rows.append(ratio_row(f"{method}: 8K / 1080p, per pixel ({memory})", big, small, scale=16))
    whole, whole_floor, part, part_floor = timed(
        blur(truck, keep="all"), harness.floor(truck, "all"), blur(truck), harness.floor(truck)
    )
    rows.append(
        ratio_row(
            "time above the I/O floor: `--keep all` / `--keep blurred`",
            Timing(whole.seconds - whole_floor.seconds, whole.peak_mb),
            Timing(part.seconds - part_floor.seconds, 0),
        )
    )
    (all_frames,) = timed(blur(long), runs=1)
    rows.append(
        ratio_row(f"100 frames / {FRAMES}, per frame", all_frames, part, scale=100 / FRAMES)
    )
    table("Scaling, on `truck`", RATIO_HEADER, rows)


def many_layers(harness: Harness) -> None:
    options = f"--width 1920 --frames {LIT_FRAMES} --samples 2 --truth-samples 0 --light-passes"
    passes = harness.rendered("pass-timing", "chase", options, "production.py")
    folder = synthetic.one_file_a_pass(passes, LIT_FRAMES)
    one, several, floor = harness.timed(
        harness.blur(passes, keep="all"),
        harness.moblur(folder, "-o", f"{harness.out}/passes/"),
        harness.floor(passes, "all"),
    )
    wide = synthetic.made(synthetic.wide, sequence(harness, "truck"), 3)
    reread, held, wide_floor = harness.timed(
        *(harness.blur(wide, f"--memory {size}", "all") for size in ("4G", "20G")),
        harness.floor(wide, "all"),
        runs=1,
    )
    rows = [
        ratio_row("`chase` with its light passes, in one file / I/O floor", one, floor),
        ratio_row("the same as a folder of passes / I/O floor", several, floor),
        ratio_row("4K, 100 half channels, 3 frames, `--memory 4G` / I/O floor", reread, wide_floor),
        ratio_row("the same with `--memory 20G` / I/O floor", held, wide_floor),
    ]
    table("Many layers", RATIO_HEADER, rows)


WORST_CASES = (synthetic.random_vectors, synthetic.hair, synthetic.particles)


def worst_cases(harness: Harness) -> None:
    truck = sequence(harness, "truck")
    rows = []
    for recipe in WORST_CASES:
        timings = harness.timed(*map(harness.blur, (synthetic.made(recipe, truck, FRAMES), truck)))
        rows.append(ratio_row(f"{recipe.__name__.replace('_', ' ')} / truck", *timings))
    table("The worst cases", RATIO_HEADER, rows)


def library(harness: Harness) -> None:
    truck = sequence(harness, "truck")
    folders = {shot: sequence(harness, shot) for shot in SHOTS}
    for recipe in WORST_CASES:
        folders[recipe.__name__.replace("_", " ")] = synthetic.made(recipe, truck, 3)
    folders["64x64"] = synthetic.made(synthetic.thumbnail, truck, 3)
    calls = ("layered", "classic", "amount", "cryptomatte", "dilate", "trail", "discs", "wedge")
    rows = []
    for name, folder in folders.items():
        times = json.loads(run(harness.probe("library", frames(folder))))
        layer = [(times[f"{method} +4"] / times[method] - 1) / 4 for method in calls[:2]]
        rows.append(
            [
                name,
                *(f"{1000 * times[call]:.1f}" for call in calls),
                " / ".join(f"{x:.0%}" for x in layer),
            ]
        )
    header = ["Input", *calls, "Each further RGB layer: layered / classic"]
    table("Milliseconds a library call", header, rows)


def commands(harness: Harness) -> None:
    moblur, floor, timed = harness.moblur, harness.floor, harness.timed
    truck = sequence(harness, "truck")
    output = harness.out / "tool.####.exr"
    tools = {
        "dilate --radius 2": 1,
        "dilate --radius 32": 1,
        "trail --strength 0.8": 1,
        "average --subframes 4 --shutter-angle 360": 4,
    }
    rows = []
    for tool, step in tools.items():
        command = moblur(*tool.split(), frames(truck), "-o", output)
        rows.append(ratio_row(f"`{tool}` / I/O floor", *timed(command, floor(truck, "all", step))))
    wedge = moblur(
        "wedge", frame(truck, 2), "--angles", "0,90,180,360", "-o", harness.out / "wedge.png"
    )
    sheet, plain = timed(wedge, harness.blur(truck, "--frames 2"))
    rows.append(
        ratio_row("`wedge` of four angles / three plain runs", sheet, Timing(3 * plain.seconds, 0))
    )
    table("The other commands, at 1080p", RATIO_HEADER, rows)

    small = frame(synthetic.made(synthetic.thumbnail, truck, 3), 2)
    quick: dict[str, Command] = {
        "`--version`": [harness.build / "moblur", "--version"],
        "a 64x64 still": moblur(small, "-o", harness.out / "small.exr", "--neighbors", "off"),
        "`inspect` on it": [harness.build / "moblur", "inspect", small],
        "`discs` at 1080p": moblur("discs", "--size", "1920x1080", "-o", harness.out / "discs.exr"),
    }
    timings = timed(*quick.values(), runs=21)
    rows = [[name, f"{1000 * t.seconds:.1f}"] for name, t in zip(quick, timings, strict=True)]
    table("Short runs", ["Command", "Milliseconds"], rows)
