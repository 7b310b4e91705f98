"""What an event is, once for files, dicts, frames and Spark."""
