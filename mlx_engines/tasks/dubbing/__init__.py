"""Subtitles spoken at their times."""
