from ace.core.terminal import console, progress_bars

__all__ = ["console", "progress_bars"]
