import pytest
from PySide6.QtCore import QByteArray

from workbench.core.paths import preferences_file
from workbench.gui.preferences import preferences

pytestmark = pytest.mark.slow


def write_preferences(content):
    preferences_file().parent.mkdir(exist_ok=True)
    preferences_file().write_bytes(content)


@pytest.mark.parametrize(
    "content",
    [
        rb"[General]" b"\n" rb"geometry=@ByteArray(\x1\xd9\xd0\xcb\0\x3",
        b"[General]\ngeometry=1, 2\ntheme=@Size(1 2)\nstyle=@Variant(\\0\\0\\0\\x7f)\n",
        bytes(range(256)),
    ],
    ids=["cut short", "wrong types", "garbage"],
)
def test_the_window_opens_on_damaged_preferences_and_saves_new_ones(content, launch):
    write_preferences(content)
    user = launch()
    user.menu("View", "Dark theme")
    user.window.close()
    preferences().sync()
    assert b"theme=dark" in preferences_file().read_bytes()
    assert launch().window.restoreGeometry(preferences().value("geometry"))


def test_preferences_cut_at_any_length_give_only_values_that_can_be_used(user):
    user.menu("View", "Dark theme")
    user.window.close()
    preferences().sync()
    whole = preferences_file().read_bytes()
    restored = []
    for length in range(len(whole) + 1):
        write_preferences(whole[:length])
        restored.append(user.window.restoreGeometry(preferences().value("geometry", QByteArray())))
    assert not restored[len(whole) // 2]
    assert restored[-1]
