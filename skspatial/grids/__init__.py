"""Prediction grids and rasters. These need the ``gis`` extra."""

from skspatial.grids.making import make_grid, to_raster
from skspatial.grids.predicting import predict_raster, predict_zones, sample_raster, to_table

__all__ = ["make_grid", "predict_raster", "predict_zones", "sample_raster", "to_raster", "to_table"]
