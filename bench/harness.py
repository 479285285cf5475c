"""Runs the programs under test, and makes the renders that they read."""

import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import images

SCRIPTS = Path(__file__).parent / "blender"
Command = list[str | Path | int | float]


@dataclass
class Timing:
    seconds: float
    peak_mb: float


def frames(folder: Path) -> Path:
    return folder / "sharp.####.exr"


def frame(folder: Path, number: int) -> Path:
    return folder / f"sharp.{number:04}.exr"


def run(command: Command) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{done.args} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)


@dataclass
class Harness:
    build: Path
    work: Path
    runs: int
    blender_program: str

    @property
    def out(self) -> Path:
        return self.work / "out"

    def blender(self, script: str, *args: str | Path | int | float) -> Command:
        return [
            self.blender_program,
            "-b",
            "--python-exit-code",
            1,
            "-P",
            SCRIPTS / script,
            "--",
            *args,
        ]

    def rendered(self, group: str, shot: str, options: str, script: str = "shots.py") -> Path:
        """A shot's folder. Frames that are there already are kept."""
        run(self.blender(script, self.work / group, shot, *options.split()))
        return self.work / group / shot

    def moblur(self, *args: str | Path | int | float) -> Command:
        return [self.build / "moblur", *args, "--quiet"]

    def blur(self, folder: Path, options: str = "", keep: str = "blurred") -> Command:
        output = self.out / "blur.####.exr"
        return self.moblur(frames(folder), "-o", output, "--keep", keep, *options.split())

    def probe(self, *args: str | Path | int) -> Command:
        return [self.build / "moblur_probe", *args]

    def floor(self, folder: Path, channels: str = "beauty", step: int = 1) -> Command:
        return self.probe("copy", frames(folder), self.out / "copy.####.exr", channels, step)

    def peer(self, folder: Path, first: int, last: int, length: float = 1) -> Command:
        size = images.size(frame(folder, 1))
        output = self.out / "peer.####.exr"
        return self.blender("vector_blur.py", folder, output, first, last, *size, length)

    def timed(self, *commands: Command, runs: int = 0) -> list[Timing]:
        """Medians of whole processes. The commands take turns, so that noise hits them alike."""
        self.out.mkdir(parents=True, exist_ok=True)
        log = self.out / "peak.txt"
        samples: list[list[Timing]] = [[] for _ in commands]
        for _ in range(runs or self.runs):
            for command, timings in zip(commands, samples, strict=True):
                start = time.perf_counter()
                run(["/usr/bin/time", "-f", "%M", "-o", log, *command])
                timings.append(
                    Timing(time.perf_counter() - start, int(log.read_text()) * 1024 / 1e6)
                )
        return [
            Timing(statistics.median(t.seconds for t in timings), max(t.peak_mb for t in timings))
            for timings in samples
        ]
