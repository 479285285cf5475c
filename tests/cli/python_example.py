#!/usr/bin/env python3
"""usage: python_example.py MOBLUR PAGE SHOT

Runs the Python block of a manual page, unchanged, on the three sharp frames in the directory SHOT.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MOBLUR, PAGE, SHOT = (Path(argument).absolute() for argument in sys.argv[1:])
(EXAMPLE,) = re.findall(r"^```python\n(.*?)^```$", PAGE.read_text("utf-8"), re.M | re.S)


class PythonExample(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.directory)
        self.render = self.directory / "render"
        self.render.mkdir()
        for frame in SHOT.glob("sharp.*.exr"):
            shutil.copyfile(frame, self.render / frame.name)

    def run_example(self, status: int, sequel: str = "") -> subprocess.CompletedProcess[str]:
        run = subprocess.run(
            [sys.executable, "-c", EXAMPLE + sequel],
            cwd=self.directory,
            env=os.environ | {"PATH": str(MOBLUR.parent)},
            capture_output=True,
            text=True,
        )
        self.assertEqual(run.returncode, status, run.stderr)
        return run

    def outputs(self) -> list[str]:
        return sorted(path.name for path in self.directory.glob("blur/*"))

    def test_blurs_a_shot_and_then_finds_it_up_to_date(self) -> None:
        self.assertEqual(self.run_example(0).stdout, "written: 1-3, up to date: none\n")
        self.assertEqual(self.outputs(), ["blur.0001.exr", "blur.0002.exr", "blur.0003.exr"])
        self.assertEqual(self.run_example(0).stdout, "written: none, up to date: 1-3\n")

    def test_names_a_damaged_frame_and_finishes_the_others(self) -> None:
        os.truncate(self.render / "sharp.0001.exr", 4096)
        run = self.run_example(1)
        self.assertEqual(run.stderr, "failed: 1-2\n")
        self.assertEqual(self.outputs(), ["blur.0003.exr"])

    def test_prints_warnings_with_their_codes(self) -> None:
        (self.render / "sharp.0002.exr").unlink()
        self.assertRegex(self.run_example(1).stdout, r"check 2 \[frames-missing\]: ")

    def test_passes_on_an_error_that_is_no_frames(self) -> None:
        shutil.rmtree(self.render)
        self.assertRegex(self.run_example(1).stderr, r"^render/sharp\.####\.exr: ")

    def test_raises_where_there_is_no_report(self) -> None:
        run = self.run_example(1, sequel='blur("in.exr", "out.exr", "--no-such-option")')
        self.assertRegex(run.stderr, r"RuntimeError: moblur ended with 2: .*--no-such-option")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
