"""Getting incident records to people: which to send, the queue, and the receivers."""
