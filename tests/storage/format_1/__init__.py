"""Files that commit 49a282a saved. They are never written again; `make.py` shows how they were."""
