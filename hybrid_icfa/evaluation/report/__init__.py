"""What a run shows: its summary, table, spreadsheet and page."""
