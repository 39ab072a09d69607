"""Describes every command, argument and flag of `speech`, hidden ones too."""

import click

from mlx_engines.cli.main import speech


def describe():
    surface = {"commands": {}, "parameters": {}}
    _describe_command(surface, "speech", speech)
    return surface


def _describe_command(surface, path, command):
    context = click.Context(command, **command.context_settings)
    is_group = isinstance(command, click.Group)
    surface["commands"][path] = {"runs_alone": True} if not is_group or command.invoke_without_command else {}
    parameters = command.get_params(context)
    # Arguments go by position, and flags by each spelling. What the code calls them is private.
    for position, argument in enumerate(own for own in parameters if isinstance(own, click.Argument)):
        surface["parameters"][f"{path} > argument {position + 1}"] = _describe_parameter(argument)
    for option in (own for own in parameters if isinstance(own, click.Option)):
        for spelling in (*option.opts, *option.secondary_opts):
            surface["parameters"][f"{path} > {spelling}"] = _describe_parameter(option)
    for name in command.list_commands(context) if is_group else ():
        _describe_command(surface, f"{path} {name}", command.get_command(context, name))


def _describe_parameter(parameter):
    about = parameter.to_info_dict()
    kind = about["type"]
    entry = {"required": about["required"]}
    if about.get("is_flag"):
        return entry | {"values": 0, "default": about["default"] is True}
    entry |= {"values": about["nargs"], "default": about["default"]}
    if "choices" in kind:
        entry |= {"type": "str", "choices": list(kind["choices"])}
    else:
        entry["type"] = {"integer": "int", "float": "float"}.get(kind["name"].split()[0], "str")
    optional = {"low": kind.get("min"), "high": kind.get("max"), "envvar": about["envvar"]}
    entry |= {name: value for name, value in optional.items() if value is not None}
    return entry | ({"repeatable": True} if about["multiple"] else {})
