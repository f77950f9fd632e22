"""Icons in the theme's ink. An icon font would add a third of a second to every start."""

import tomllib
from functools import cache

from PySide6.QtGui import QIcon, QPixmap

from workbench.core.paths import packaged

_PIXELS = 64  # the width and height at which an icon is drawn


@cache
def _shapes() -> dict[str, dict[str, str]]:
    return tomllib.loads((packaged("resources") / "icons.toml").read_text(encoding="utf-8"))


@cache
def drawn_icon(name: str, ink: str, disabled_ink: str) -> QIcon:
    icon = QIcon()
    ((paint, path),) = _shapes()[name].items()
    for colour, mode in ((ink, QIcon.Mode.Normal), (disabled_ink, QIcon.Mode.Disabled)):
        pixmap = QPixmap()
        pixmap.loadFromData(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_PIXELS}" height="{_PIXELS}" '
            'viewBox="0 0 16 16" fill="none" stroke-width="1.4" stroke-linejoin="round" '
            f'stroke-linecap="round"><path d="{path}" {paint}="{colour}"/></svg>'.encode()
        )
        icon.addPixmap(pixmap, mode)
    return icon
