"""A replay as one self-contained HTML page. It needs the extra `report`."""

from streamlof.report.page import render

__all__ = ["render"]
