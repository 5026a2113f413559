"""One ordered map, over threads, processes or Dask. Nothing else knows of a cluster."""
