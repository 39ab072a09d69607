"""The parts that causal audio codecs share."""
