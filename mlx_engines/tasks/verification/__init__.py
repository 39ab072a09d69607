"""The self-check behind `speech verify`."""
