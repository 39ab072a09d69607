"""All tuning for MLX's CPU back end. `tuning.tune` applies it to a network that has been built.

On a CPU, dilated, grouped and transposed convolutions miss the BLAS. On Linux, every elementwise operation is also a
separate pass on one thread, and transcendental functions are not vectorised as Accelerate's are.
"""
