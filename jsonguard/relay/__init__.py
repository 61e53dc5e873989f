"""Turns the bytes of a model's reply into the bytes that its client should see, without I/O.

`relay.py` drives one response. Each of its choices is read by an ordinary turn (`choice.py`), and
the file of each API writes what the verdict allows. The transports and the proxy only move bytes.
"""
