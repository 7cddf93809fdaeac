"""What every shared output needs: one style, disclosure control, and tables that spreadsheets read as text."""
