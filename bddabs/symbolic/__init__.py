"""Sets as binary decision diagrams.

`diagram` and `layout` are plain arrays and need no engine. `dd` and `oxidd` are imported here and
nowhere else, and only once `open_engine` asks for one.
"""
