"""From raw events to alerts: a model for each key, severities, incidents and their causes."""

from streamlof.events.limits import BadEvent
from streamlof.monitor.monitor import Monitor
from streamlof.monitor.results import Alert, Cause, Counts, IncidentRecord, Result, Results

__all__ = ["Alert", "BadEvent", "Cause", "Counts", "IncidentRecord", "Monitor", "Result", "Results"]
