"""Fish Speech S2 Pro. Its weights are not for commercial use: see NOTICE in this folder."""
