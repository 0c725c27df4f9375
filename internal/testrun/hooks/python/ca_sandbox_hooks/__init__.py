"""Reports what Python's test runners do. It runs on Python 3.6 and later."""
