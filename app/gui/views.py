"""The window's plots and its target table."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QHeaderView, QLabel, QSplitter, QTableWidget, QTableWidgetItem

# isort: split
import pyqtgraph as pg  # after PySide6, so that it binds to it

from mmsar.app.gui.picture import Picture
from mmsar.models.line.fan import DYNAMIC_RANGE_DB

_TABLE_ROWS = 50
_TITLES = {"sstu": "SSTU", "sstu-refined": "SSTU, refined", "ifnet": "IFNet"}
_COLUMNS = {
    "range_m": ("Range (m)", ".3f"),
    "azimuth_deg": ("Azimuth (°)", ".2f"),
    "amplitude": ("Amplitude", ".4g"),
    "snr_db": ("SNR (dB)", ".1f"),
}


class Views(QSplitter):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        pair = pg.GraphicsLayoutWidget()
        colours = pg.colormap.get("viridis")
        self.plots = [pair.addPlot() for _ in range(2)]
        self.images = [pg.ImageItem(axisOrder="row-major") for _ in self.plots]
        for plot, image in zip(self.plots, self.images, strict=True):
            plot.addItem(image)
            plot.setAspectLocked()
            plot.getViewBox().setBackgroundColor(colours.map(0.0, "qcolor"))
            plot.hideButtons()
        self.plots[0].getViewBox().sigRangeChangedManually.connect(lambda: self._match(0))
        self.plots[1].getViewBox().sigRangeChangedManually.connect(lambda: self._match(1))
        self._bar = bar = pg.ColorBarItem((0, 1), colorMap=colours, interactive=False)
        bar.setImageItem(self.images)
        pair.addItem(bar)
        for column in range(2):  # equal, whatever the titles
            pair.ci.layout.setColumnMinimumWidth(column, 300)
            pair.ci.layout.setColumnPreferredWidth(column, 300)
            pair.ci.layout.setColumnStretchFactor(column, 1)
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
        self.guidance = QLabel(wordWrap=True, alignment=Qt.AlignmentFlag.AlignCenter)
        self.guidance.setStyleSheet("font-size: 18pt; padding: 12px")
        lower.addWidget(self.guidance)
        lower.setSizes([850, 430, 430])
        self.addWidget(pair)
        self.addWidget(lower)
        self.setSizes([480, 190])
        self.clear("sstu-refined", planar=False)

    def clear(self, method: str, planar: bool) -> None:
        for item in (*self.images, self._marks, self.profile, self.guidance):
            item.clear()
        self.table.setRowCount(0)
        self.table.setVisible(not planar)
        self.guidance.hide()
        self.plots[0].setTitle(
            f"Conventional ({'range migration' if planar else 'back-projection'})"
        )
        self.plots[1].setTitle(_TITLES.get(method, method))
        for plot in self.plots:
            plot.setLabel("bottom", "x along the scan", units="m")
            plot.setLabel("left", "y" if planar else "z along the boresight", units="m")
        self._levels = (0.0, 1.0) if planar else (-DYNAMIC_RANGE_DB, 0.0)
        self._bar.setLevels(self._levels)
        self._bar.getAxis("left").setLabel(
            "amplitude over the peak" if planar else "dB below the peak"
        )
        self._planar, self._framed, self._zoomed = planar, False, False

    def display(self, picture: Picture) -> None:
        view, table = picture.view, picture.table
        for plot, image, panel in zip(self.plots, self.images, picture.panels, strict=True):
            if panel:
                image.setImage(panel.values, levels=self._levels)
                image.setRect(QRectF(*panel.box))
                if not self._framed or (self._planar and not self._zoomed):  # a plane grows
                    plot.setRange(QRectF(*panel.frame), padding=0)
        self._framed = True
        self.profile.setData(view.profile[0], 20 * np.log10(np.maximum(view.profile[1], 0.01)))
        self.guidance.setText(view.guidance)
        self.guidance.setVisible(bool(view.guidance))
        if not table:
            return
        self._marks.setData(table["x_m"] + view.centre_m, table["z_m"])
        self.table.setRowCount(min(_TABLE_ROWS, len(table["x_m"])))
        for column, (name, (_, style)) in enumerate(_COLUMNS.items()):
            for row, value in enumerate(table[name][:_TABLE_ROWS]):
                self.table.setItem(row, column, QTableWidgetItem(format(value, style)))

    def _match(self, leader: int) -> None:
        self._zoomed = True
        self.plots[1 - leader].setRange(self.plots[leader].viewRect(), padding=0)
