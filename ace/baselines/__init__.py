"""The methods that ACE is compared with."""
