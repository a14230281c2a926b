"""What a program can see of the package: names, parameters and flags."""

import inspect
import pkgutil

import click

from egraph_backend.cli import main


def _parameters(function):
    """A star marks one that goes by keyword only, and `=` one that may be left out."""
    found = []
    for p in inspect.signature(function).parameters.values():
        is_optional = p.default is not p.empty or p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        star = "*" if p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) else ""
        found.append(star + p.name + ("=" if is_optional else ""))
    return found


def signatures(name):
    """Of `module:name`: its parameters under "", and for a class those of each public member."""
    module, member = name.split(":")
    value = getattr(pkgutil.resolve_name(module), member, None)
    value = pkgutil.resolve_name(f"{module}.{member}") if value is None else value
    if inspect.isfunction(value):
        return {"": _parameters(value)}
    if not inspect.isclass(value) or issubclass(value, Exception):
        return {}
    members = {name: m for name, m in inspect.getmembers(value) if not name.startswith("_")}
    members |= dict.fromkeys(getattr(value, "__dataclass_fields__", ()))
    methods = {name: _parameters(m) if inspect.isfunction(m) else [] for name, m in members.items()}
    return {"": _parameters(value), **methods}


def flags():
    context = click.Context(main)
    commands = {name: main.get_command(context, name) for name in main.list_commands(context)}
    return {
        name: sorted(flag for p in command.params for flag in p.opts if flag.startswith("-"))
        for name, command in commands.items()
    }
