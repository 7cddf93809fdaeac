"""ACE: learn how people spend their days from mobile-phone stay data."""
