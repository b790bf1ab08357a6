"""Predictions, their metrics and the HTML report. Nothing here needs torch."""
