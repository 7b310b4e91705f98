"""The compiled part of the monitor: from scores and readings to severity and incidents."""
