"""Choosing replies, measured on people's labels."""
