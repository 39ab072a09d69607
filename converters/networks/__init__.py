"""Recipes for the networks that engines share."""
