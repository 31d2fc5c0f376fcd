"""Reads weft's objects in a stopped process or a core file, and never runs the program's code.

Offsets come from the debug information, so only the names of classes and members are repeated here.
Where a function does what one in C++ does, it has the same name.
"""
