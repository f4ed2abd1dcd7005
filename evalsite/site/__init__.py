"""Building the files of a site, and installing them atomically."""
