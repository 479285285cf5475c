"""The benchmark: prints the project's figures as Markdown tables."""

import argparse
from pathlib import Path

import features
import lit
import quality
import scenes
import speed
import vectors
from harness import Harness

SECTIONS = {
    "blender": speed.against_blender,
    "scaling": speed.scaling,
    "layers": speed.many_layers,
    "features": features.cost,
    "worst": speed.worst_cases,
    "vectors": vectors.cost,
    "library": speed.library,
    "commands": speed.commands,
    "quality": quality.against_truth,
    "lit": lit.against_truth,
    "lit-run": lit.passes_and_time,
    "lit-8k": lit.at_8k,
    "angles": quality.angles,
    "pictures": lit.pictures,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the programs are")
    parser.add_argument("--work", type=Path, default=Path("build-bench"), help="keeps the renders")
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts")
    parser.add_argument("--blender", default="blender", help="renders the inputs, and is the peer")
    parser.add_argument("--shots", type=Path, nargs="+", help="measures these directories instead")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    harness = Harness(args.build.resolve(), args.work.resolve(), args.runs, args.blender)
    if args.shots:
        scenes.measure_shots(harness, [shot.resolve() for shot in args.shots])
        return
    for name in args.sections or SECTIONS:
        SECTIONS[name](harness)


if __name__ == "__main__":
    main()
