"""The types with which `plan.options` declares a plan key and its command-line flag."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

HelpGroup = Literal["common", "checks", "columns", "layouts", "predictions", "scoring", "report"]


@dataclass(frozen=True)
class Flag:
    """A command-line flag: its argparse argument, and the conversion of its value to that of a plan key."""

    name: str
    metavar: str | tuple[str, ...] | None  # a tuple has one entry for each value that the flag takes
    group: HelpGroup
    help: str
    _: KW_ONLY
    choices: Sequence[str] | None = None
    const: bool | None = None  # the key's value, for a flag that takes no value
    number_type: Callable[[str], float] | None = None  # argparse's `type`
    is_repeatable: bool = False  # argparse then gives a list of values
    parse: Callable[[Any], object] = lambda value: value  # from argparse's value to the key's; None leaves it unset
    is_site_only: bool = False  # True if no check depends on it
    key: str = ""  # a dotted path in the plan, in which 0 stands for an entry of a list; set by `iter_flags`

    @property
    def dest(self) -> str:
        """The attribute of argparse's namespace that holds the value."""
        return self.name.removeprefix("--").replace("-", "_")


@dataclass(frozen=True)
class KeyDeclaration:
    """The default value of a plan key, and the flag that sets the key."""

    default: object
    flag: Flag | None


def declare_key(default: object, flag: Flag | None = None) -> Any:
    """Declare a key with `default` and `flag`. Like `dataclasses.field`, return a value that fits any annotation."""
    return KeyDeclaration(default, flag)


def get_declarations(table: type) -> dict[str, KeyDeclaration]:
    """Return the attributes of the class `table` that `declare_key` made, by key."""
    return {key: value for key, value in vars(table).items() if isinstance(value, KeyDeclaration)}


def iter_flags(table: type, key_prefix: str = "") -> Iterator[Flag]:
    """Yield the flags that the class `table` declares, each with its `key` set and prefixed with `key_prefix`."""
    for key, declaration in get_declarations(table).items():
        if declaration.flag:
            yield replace(declaration.flag, key=key_prefix + key)
