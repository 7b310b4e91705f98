import pytest

# They start many processes, or take long to compile or to explore.
SLOW = {
    *("test_cache", "test_functions", "test_habits", "test_inconsistent", "test_intervals"),
    *("test_kafka", "test_logrotate", "test_monitor_command", "test_on_call", "test_state_machine"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem in SLOW:
            item.add_marker("slow")


def pytest_make_parametrize_id(val, argname):
    """Keep file contents out of test ids: gzip data holds the time, and xdist compares the ids."""
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 60):
        return argname
    return None
