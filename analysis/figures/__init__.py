"""The figures of results and reports."""
