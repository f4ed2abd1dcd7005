"""Upper limits on the size of the input. Larger input is an error. docs/inputs.md lists the values."""

MAX_ITEM_COUNT = 50_000_000
MAX_LABEL_COUNT = 100_000
MAX_SYSTEM_COUNT = 50
MAX_SLICE_VALUE_COUNT = 10_000
MAX_CELL_BYTES = 10_000_000
MAX_IMAGE_COUNT = 100_000
MAX_IMAGE_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 200_000_000
MAX_FILE_BYTES = 2_000_000_000  # Arrow's text columns have 32-bit offsets
MAX_SYSTEM_NAME_BYTES = 200  # of a system's name, percent-encoded as in file names
