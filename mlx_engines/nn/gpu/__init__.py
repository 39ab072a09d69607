"""All tuning for a GPU but for `mx.compile`. `tuning.tune` applies it to a network that has been built.

Each kernel takes a few microseconds to launch, which is most of a small model's step, so the aim is fewer of them.
"""
