"""The command-line interface: arguments, printing and exit statuses."""
