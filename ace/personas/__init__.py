"""Personas: what each segment does all day, its name, its neighbourhoods, and the report."""
