- rule:
    name: T100
    message: A line has at most 120 characters.
    flags: re.MULTILINE
    patterns:
      - ^[^\n]{121,}$
