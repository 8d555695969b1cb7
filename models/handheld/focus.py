"""Another name for `image_planar`."""

from mmsar.models.planar.methods import image_planar

image_plane = image_planar
