"""Refuse an option that takes one value and is given two, of which the parser would keep only the last."""

from copy import copy
from typing import Any

from lotfit.errors import InputError


def refuse_repeats(context: Any, command: Any, arguments: list[str]) -> None:
    """Parse the arguments as if every option were repeatable, to see all the values that each is given."""
    while arguments and arguments[0] in getattr(command, "commands", ()):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    single = [
        option for option in command.params if option.param_type_name == "option" and not option.multiple
    ]
    lenient = copy(command)
    lenient.params = [_repeatable(option) if option in single else option for option in command.params]
    # Any other mistake is left for the real parsing to report.
    trial = type(context)(lenient, resilient_parsing=True, ignore_unknown_options=True)
    given = lenient.make_parser(trial).parse_args(list(arguments))[0]
    for option in single:
        values = given.get(option.name)
        distinct = list(dict.fromkeys(values)) if isinstance(values, list) else []
        if distinct[1:] and option.is_flag:
            raise InputError(f"{option.opts[0]} and {option.secondary_opts[0]} are both given. Choose one.")
        if distinct[1:]:
            raise InputError(
                f"This command takes one {option.opts[0]}, but is given {distinct[0]!r} and {distinct[1]!r}. "
                "Run it once for each."
            )


def _repeatable(option: Any) -> Any:
    repeatable = copy(option)
    repeatable.multiple = True
    return repeatable
