"""A bundle's CoreML packages: tracing, writing and finding them."""
