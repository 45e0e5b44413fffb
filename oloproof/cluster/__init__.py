"""Making a build's calls on Dask workers. It needs the extra `dask`."""
