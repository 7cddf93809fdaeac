"""What every stage shares: tables, geography, files, the training loop and errors."""
