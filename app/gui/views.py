"""The window's plots and its target table."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QHeaderView, QSplitter, QTableWidget, QTableWidgetItem

# isort: split
import pyqtgraph as pg  # after PySide6, so that it binds to it

from mmsar.app.pipeline import View
from mmsar.models.line.fan import DYNAMIC_RANGE_DB, Fan, fan_of

_TABLE_ROWS = 50
_COLUMNS = {
    "range_m": ("Range (m)", ".3f"),
    "azimuth_deg": ("Azimuth (°)", ".2f"),
    "amplitude": ("Amplitude", ".4g"),
    "snr_db": ("SNR (dB)", ".1f"),
}


@dataclass(frozen=True)
class Picture:
    """A view made ready to show, off the window's thread."""

    view: View
    fans: tuple[Fan, Fan]

    @classmethod
    def of(cls, view: View) -> "Picture":
        grid = view.result.grid
        return cls(view, (fan_of(view.conventional, grid), fan_of(view.result.image, grid)))


class Views(QSplitter):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        pair = pg.GraphicsLayoutWidget()
        colours = pg.colormap.get("viridis")
        self.plots = [
            pair.addPlot(title=title) for title in ("Conventional (back-projection)", "SSTU")
        ]
        self.images = [pg.ImageItem(axisOrder="row-major") for _ in self.plots]
        for plot, image in zip(self.plots, self.images, strict=True):
            plot.addItem(image)
            plot.setAspectLocked()
            plot.setLabels(bottom="x along the rail (m)", left="z along the boresight (m)")
            plot.getViewBox().setBackgroundColor(colours.map(0.0, "qcolor"))
            plot.hideButtons()
        self.plots[0].getViewBox().sigRangeChangedManually.connect(lambda: self._match(0))
        self.plots[1].getViewBox().sigRangeChangedManually.connect(lambda: self._match(1))
        bar = pg.ColorBarItem(
            (-DYNAMIC_RANGE_DB, 0), colorMap=colours, interactive=False, label="dB below the peak"
        )
        bar.setImageItem(self.images)
        pair.addItem(bar)
        for column in range(2):
            pair.ci.layout.setColumnPreferredWidth(column, 10_000)  # equal, whatever the titles
        self._marks = pg.ScatterPlotItem(size=14, pen=pg.mkPen(255, 255, 255, 150), brush=None)
        self.plots[1].addItem(self._marks)

        self._profile_plot = pg.PlotWidget(title="Range profile")
        self._profile_plot.setLabels(bottom="range (m)", left="dB re 1 count")
        self._profile_plot.showGrid(x=True, y=True, alpha=0.2)
        self.profile = self._profile_plot.plot(pen=pg.mkPen("#5ec962"))
        self.table = QTableWidget(0, len(_COLUMNS))
        self.table.setHorizontalHeaderLabels([label for label, _ in _COLUMNS.values()])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().setDefaultSectionSize(20)
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        lower = QSplitter()
        lower.addWidget(self._profile_plot)
        lower.addWidget(self.table)
        lower.setSizes([850, 430])
        self.addWidget(pair)
        self.addWidget(lower)
        self.setSizes([480, 190])
        self._framed = False

    def clear(self, method: str) -> None:
        for item in (*self.images, self._marks, self.profile):
            item.clear()
        self.table.setRowCount(0)
        self.plots[1].setTitle(method.replace("sstu", "SSTU").replace("-", ", "))
        self._framed = False

    def display(self, picture: Picture) -> None:
        """The rail's coordinates, so that targets stand still while the aperture slides."""
        view, reach_m = picture.view, picture.fans[0].reach_m
        for plot, image, fan in zip(self.plots, self.images, picture.fans, strict=True):
            image.setImage(fan.level_db, autoLevels=False)
            image.setRect(QRectF(view.centre_m - reach_m, 0, 2 * reach_m, reach_m))
            if not self._framed:
                plot.setRange(
                    QRectF(view.centre_m - 0.4 * reach_m, 0, 0.9 * reach_m, reach_m), padding=0
                )
        self._framed = True
        table = view.result.table()
        self._marks.setData(table["x_m"] + view.centre_m, table["z_m"])
        self.profile.setData(
            view.result.grid.range_m, 20 * np.log10(np.maximum(view.profile, 0.01))
        )
        self.table.setRowCount(min(_TABLE_ROWS, len(view.result.targets)))
        for column, (name, (_, style)) in enumerate(_COLUMNS.items()):
            for row, value in enumerate(table[name][:_TABLE_ROWS]):
                self.table.setItem(row, column, QTableWidgetItem(format(value, style)))

    def _match(self, leader: int) -> None:
        self.plots[1 - leader].setRange(self.plots[leader].viewRect(), padding=0)
