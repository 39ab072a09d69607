"""From a model's name to its network, loaded on a device."""
