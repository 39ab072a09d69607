"""The layers that engines share. Each exists once, as an `mlx.nn.Module` built from a bundle's tensors.

Arrays are (batch, time, channels). A layer holds weights only, draws nothing from the global random state, and returns
the dtype that it was given. Layers are built in their plain form; `compute.Compute.apply` then tunes them.
"""
