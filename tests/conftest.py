def pytest_make_parametrize_id(val, argname):
    """Keep file contents out of test ids: gzip data holds the time, and xdist compares the ids."""
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 60):
        return argname
    return None
