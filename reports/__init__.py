"""Results and their writers."""

from reports.model import Report
from reports.reading import ReportError, read_report

__all__ = ["Report", "ReportError", "read_report"]
