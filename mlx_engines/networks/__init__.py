"""Pretrained networks that engines share."""
