"""The data check, as the terminal shows it."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ace.stays.check import DataCheck, counted
from ace.stays.cleaning import RULES

BARS = " ▁▂▃▄▅▆▇█"
ASCII_BARS = " .:-=+*#@"


def print_check(check: DataCheck, console: Console, brief: bool = False) -> None:
    """`brief` keeps to the totals, the reading of times, and the advice."""
    span = check.first_day if check.first_day == check.last_day else f"{check.first_day} to {check.last_day}"
    stays, chains = counted(check.stays, "stay", "stays"), counted(check.chains, "daily chain", "daily chains")
    totals = f"{counted(check.rows_read, 'row', 'rows')}: {stays} of {counted(check.users)} in {chains}"
    console.print(Text(f"{totals}, {span}", style="bold"))
    if brief:
        console.print(Text(f"Times: {check.time_format}; {_zone(check)}. Homes: {_homes(check)}."))
        if check.lost:
            losses = "; ".join(f"{RULES[rule]} ({loss['rows']:,})" for rule, loss in check.lost.items())
            console.print(Text(f"Rows removed: {losses}."))
    else:
        _section(console, "How the file was read", _reading(check))
        _section(console, "Cleaning", _cleaning(check))
        _section(console, "What is left", _content(check, ASCII_BARS if console.options.ascii_only else BARS))
        console.print(Text("\nAdvice" if check.advice else "\nNothing looks suspect.", style="bold"))
    notes = Table.grid(padding=(0, 1))
    notes.add_column(style="yellow")
    notes.add_column(overflow="fold")
    for advice in check.advice:
        notes.add_row("!", Text(advice))
    if check.advice:
        console.print(notes)


def _section(console: Console, title: str, rows: dict[str, str]) -> None:
    console.print(Text("\n" + title, style="bold"))
    table = Table.grid(padding=(0, 2), pad_edge=True)
    table.add_column(style="cyan", overflow="fold")
    table.add_column(overflow="fold")
    for name, value in rows.items():
        table.add_row(Text(name), Text(value))
    console.print(table)


def _zone(check: DataCheck) -> str:
    if check.timezone_source is None:
        return "local clock time, as written"
    return f"{check.timezone or 'local time'}, from {check.timezone_source}"


def _homes(check: DataCheck) -> str:
    return f"known for {counted(check.homes_found)} ({check.homes_found / check.users:.0%})"


def _reading(check: DataCheck) -> dict[str, str]:
    return {
        "Format": check.file_format + (f", {check.files:,} files" if check.files > 1 else ""),
        # repr shows control characters in a user's column name, where a terminal would obey them.
        "Columns": ", ".join(key if key == name else f"{key} from {name!r}" for key, name in check.columns.items()),
        "Times": check.time_format,
        "Time zone": _zone(check),
        "Days begin at": f"{check.day_start_hour:02}:00",
        "Distances in": check.crs,
    }


def _cleaning(check: DataCheck) -> dict[str, str]:
    rows = {}
    for rule, loss in check.lost.items():
        people = f", and with them {counted(loss['people'])}" if loss["people"] else ""
        rows[RULES[rule][0].upper() + RULES[rule][1:]] = f"{counted(loss['rows'], 'row', 'rows')} removed{people}"
    changes = {
        "Overlaps trimmed": check.overlaps_trimmed,
        "Ends inferred": check.ends_inferred,
        "Days dropped": check.days_dropped,
    }
    return rows | {name: f"{count:,}" for name, count in changes.items() if count} or {"Rows changed": "none"}


def _spread(values: dict[str, float], form: str) -> str:
    return (
        f"median {values['median']:{form}} (10th to 90th percentile: {values['p10']:{form}} to {values['p90']:{form}})"
    )


def _days(chains: int, people: int) -> str:
    return f"{counted(chains, 'chain', 'chains')} of {counted(people)}" if chains else "none"


def _content(check: DataCheck, bars: str) -> dict[str, str]:
    tallest = max(*check.starts_by_hour, 1)
    hours = "".join(2 * bars[-(-count * (len(bars) - 1) // tallest)] for count in check.starts_by_hour)
    rows = {
        "Weekdays": _days(check.chains - check.weekend_chains, check.users_with_weekday),
        "Weekend days": _days(check.weekend_chains, check.users_with_weekend),
        "Days a person": _spread(check.days_per_person, ",.0f"),
        "Stays a day": _spread(check.stays_per_chain, ",.0f"),
        "Day observed": _spread(check.share_of_day_observed, ".0%"),
        "Starts by hour": hours + "\n" + "".join(f"{hour:<6}" for hour in range(0, 24, 3)),
        "Places": f"{check.places:,}",
        "Homes": _homes(check),
    }
    if "label" in check.columns:
        rows["Labels"] = f"{check.labels:,} kinds; blank on {check.blank_labels:,} stays"
    if check.unknown_place_share is not None:
        rows["Unknown place"] = f"{check.unknown_place_share:.1%} of stays"
    return rows
