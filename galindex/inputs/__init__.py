"""What a command was pointed at, completed by what the index remembers."""
