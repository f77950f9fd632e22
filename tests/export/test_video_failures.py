"""A video is reported as written only if it is whole."""

import sys

import imageio_ffmpeg
import pytest

from workbench.cli import main

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="ffmpeg is wrapped in sh"),
]

# Each is a shell script round the real ffmpeg.
FAULTS = {
    "no room": 'trap "" XFSZ; ulimit -f 8; exec "$FFMPEG" "$@"',
    "no room, and no word of it": 'trap "" XFSZ; ulimit -f 8; "$FFMPEG" "$@"; exit 0',
}


@pytest.mark.parametrize("suffix", ["mp4", "gif"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_video_that_is_cut_short_is_an_error(fault, suffix, tmp_path, monkeypatch, capsys):
    wrapper = tmp_path / "ffmpeg"
    wrapper.write_text(f"#!/bin/sh\n{FAULTS[fault]}\n")
    wrapper.chmod(0o755)
    monkeypatch.setenv("FFMPEG", imageio_ffmpeg.get_ffmpeg_exe())
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(wrapper))
    assert main(["figure", "field", "capture", "--out", f"full.{suffix}"]) == 2
    assert "temporary folder" in capsys.readouterr().err
    assert not list(tmp_path.glob("full*"))
