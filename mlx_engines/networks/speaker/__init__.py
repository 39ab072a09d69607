"""Speaker encoders. They pool over time, so the clips in a batch must be equally long."""
