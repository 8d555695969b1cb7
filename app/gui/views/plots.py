"""Plots that follow the theme, and how an image is coloured."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtWidgets import QApplication

# isort: split
import pyqtgraph as pg  # after PySide6, so that it binds to it

from mmsar.app.gui.picture import Panel
from mmsar.app.gui.widgets import Text, column
from mmsar.models.arrays import Real

__all__ = ["COLOUR_MAPS", "ColourBar", "ImagePlot", "Plot", "Style", "pg"]

COLOUR_MAPS = {name: name for name in ("viridis", "inferno", "cividis", "turbo")} | {
    "grey": "CET-L1"
}
Label = tuple[str, str]  # name and unit
_UNSEEN = "#33363c"  # in no colour map, so that it cannot pass for an empty scene
_STEPS = 255  # of colour; the table's last entry is transparent


@dataclass(frozen=True)
class Style:
    decibels: bool = True
    range_db: int = 35
    colours: str = "viridis"

    def codes(self, level_db: Real) -> np.ndarray:
        share = 1 + level_db / self.range_db if self.decibels else np.exp(level_db / 8.685889)
        codes = np.clip(share * (_STEPS - 1) + 0.5, 0, _STEPS - 1)
        return np.asarray(np.fmin(codes, _STEPS).astype(np.uint8))  # NaN becomes _STEPS


@cache
def _table(colours: str) -> np.ndarray:
    table = pg.colormap.get(COLOUR_MAPS[colours]).getLookupTable(nPts=_STEPS, alpha=True)
    return np.vstack([table, np.zeros(4, np.uint8)])


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, bottom: Label = ("", ""), left: Label = ("", "")) -> None:
        super().__init__(enableMenu=False)
        self.box = self.getViewBox()
        self.hideButtons()
        self.setMinimumSize(60, 60)
        self.getAxis("left").setWidth(52)  # or each new tick would lay the plot out again
        self.getAxis("bottom").setHeight(38)
        self.getPlotItem().layout.setContentsMargins(4, 8, 8, 2)
        self.name_axes(bottom, left)
        self._recolour()

    def name_axes(self, bottom: Label, left: Label) -> None:
        for side, (name, unit) in (("bottom", bottom), ("left", left)):
            if ((axis := self.getAxis(side)).labelText, axis.labelUnits) != (name, unit):
                axis.enableAutoSIPrefix(unit == "m")
                axis.setLabel(name, units=unit)
                axis.resizeEvent()  # which centres the label

    def curve(self, colour: str, **looks: Any) -> Any:
        self.addItem(item := pg.PlotCurveItem(pen=pg.mkPen(colour), **looks))
        return item

    def mouseDoubleClickEvent(self, event: QEvent) -> None:
        self.fit()

    def fit(self) -> None:
        self.box.enableAutoRange()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "box" in vars(self):
            self._recolour()

    def _recolour(self) -> None:
        palette = QApplication.palette()
        self.setBackground(palette.base().color())
        for side in ("left", "bottom", "right"):
            self.getAxis(side).setPen(palette.placeholderText().color())
            self.getAxis(side).setTextPen(palette.text().color())


class ImagePlot(Plot):
    """Frames its image until the user zooms or pans, and again after a double click."""

    def __init__(self, bottom: Label = ("", ""), left: Label = ("", "")) -> None:
        super().__init__(bottom, left)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.addItem(self.image)
        self.box.disableAutoRange()
        self.box.setBackgroundColor(_UNSEEN)
        self.excuse = Text(wrap=True)  # in place of the image
        self.excuse.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.excuse.say("", "#e4e6ea")
        self.setLayout(layout := column(self.excuse))
        layout.setContentsMargins(64, 0, 16, 40)
        self.panel: Panel | None = None
        self.zoomed, self._framed = False, QRectF()
        self.box.sigRangeChangedManually.connect(lambda: setattr(self, "zoomed", True))
        self.box.sigResized.connect(lambda: None if self.zoomed else self.fit())

    def display(self, panel: Panel | None, style: Style, steady: bool = False) -> None:
        """A steady plot keeps its first frame for as long as that is the right size."""
        if self.excuse.isHidden() != bool(panel) or not panel:
            self.excuse.setHidden(bool(panel))
            for side in ("left", "bottom"):
                self.getAxis(side).setTicks(None if panel else [])
        self.panel, table = panel, _table(style.colours)
        if not panel:
            self.image.clear()
            return
        self.image.setImage(style.codes(panel.level_db), lut=table, levels=None, autoLevels=False)
        self.image.setRect(QRectF(*panel.box))
        frame = QRectF(*panel.frame)
        same = frame.size() == self._framed.size() if steady else frame == self._framed
        if not self.zoomed and not same:
            self.fit()

    def fit(self) -> None:
        self.zoomed, self._framed = False, QRectF(*self.panel.frame) if self.panel else QRectF()
        if self.panel:
            self.setRange(self._framed, padding=0)


class ColourBar(Plot):
    def __init__(self) -> None:
        super().__init__()
        self._image = pg.ImageItem(np.arange(_STEPS, dtype=np.uint8)[None])
        self.addItem(self._image)
        self.box.setMouseEnabled(x=False, y=False)
        self.hideAxis("left")
        self.showAxis("right")
        self.getAxis("bottom").setTicks([])
        self.getPlotItem().layout.setContentsMargins(0, 8, 4, 2)
        self.getAxis("right").setWidth(48)
        self.setMinimumSize(68, 60)
        self.setFixedWidth(68)

    def display(self, style: Style) -> None:
        low, span = (-style.range_db, style.range_db) if style.decibels else (0, 1)
        self._image.setImage(lut=_table(style.colours), levels=None, autoLevels=False)
        self._image.setRect(frame := QRectF(0, low, 1, span))
        self.setRange(frame, padding=0)
        self.setLabel("right", "dB re the peak" if style.decibels else "amplitude over the peak")
        self.getAxis("right").resizeEvent()

    def fit(self) -> None:
        pass
