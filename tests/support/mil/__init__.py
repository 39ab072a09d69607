"""An evaluator of saved CoreML packages, for machines that cannot predict.

It is written from the definitions of MIL's operations, reads the package's own bytes, and uses nothing of the exporter.
"""
