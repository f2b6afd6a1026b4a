from importlib.metadata import version

VERSION = version("pillion")
IMPLEMENTATION_UID = "2.25.121039582215867429716390113574870739777"
