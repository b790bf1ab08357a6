"""Beds that play footage into the local stack."""
