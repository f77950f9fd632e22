"""What the window remembers between launches. None of it is worth failing over."""

from PySide6.QtCore import QByteArray, QSettings

from workbench.core.paths import preferences_file


def preferences() -> QSettings:
    """The saved preferences, less any that a damaged file gives the wrong type.

    `geometry` is a `QByteArray`, and every other value is text.
    """
    saved = QSettings(str(preferences_file()), QSettings.Format.IniFormat)
    for key in saved.allKeys():
        if not _is_sound(saved, key):
            saved.remove(key)
    return saved


def _is_sound(saved: QSettings, key: str) -> bool:
    try:
        return isinstance(saved.value(key), QByteArray if key == "geometry" else str)
    except Exception:  # Qt's notation can name types that cannot be made into a Python value
        return False
