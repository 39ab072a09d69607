"""The encoder layers, flow and vocoder of VITS."""
