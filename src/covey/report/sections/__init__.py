"""The sections of the page, each with the figures that it alone needs."""
