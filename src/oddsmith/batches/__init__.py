"""Fitting and predicting on tables larger than memory, on one machine or on a Dask cluster."""
