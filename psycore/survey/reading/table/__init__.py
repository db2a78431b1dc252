"""The table of respondents in a sheet: its `headers` and `layout`, less the `rows` and `tallies` that are nobody."""
