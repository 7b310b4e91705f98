"""The signals of a log: lines that are news by themselves, and spans of time unlike the rest."""
