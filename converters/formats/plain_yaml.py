"""YAML as plain data: a tag constructs nothing, and aliases cannot blow it up."""

import re
from typing import Any

import yaml

from mlx_engines.converters.formats.file_window import Refused

MAX_YAML_BYTES = 1 << 20
_MAX_EXPANDED_BYTES = 4 * MAX_YAML_BYTES
_MAX_DEPTH = 64
_STANDARD = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise Refused(f"its YAML is nested over {_MAX_DEPTH} deep; use the original file")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def _untagged(loader: _Loader, node: Any) -> object:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node)
    return loader.construct_scalar(node)


_Loader.yaml_constructors = {
    None: _untagged,
    **{_STANDARD + tag: yaml.SafeLoader.yaml_constructors[_STANDARD + tag] for tag in ("null", "bool", "int", "float")},
}
# OmegaConf, which NeMo reads its configs with, takes 1e-5 for a number; YAML 1.1 wants a dot and a sign.
_Loader.add_implicit_resolver(
    _STANDARD + "float", re.compile(r"[-+]?[0-9][0-9_]*(\.[0-9_]*)?[eE][-+]?[0-9]+$"), list("-+0123456789")
)


def load_yaml(text: bytes) -> object:
    loader = _Loader(text)
    root = loader.get_single_node()
    if root is None:
        return None
    _check_expanded_size(root)
    return loader.construct_document(root)


def _check_expanded_size(root: yaml.Node) -> None:
    size = 0
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            size += len(node.value)
            # Base-60 integers take quadratic time.
            if node.tag == _STANDARD + "int" and len(node.value) > 100:
                raise Refused("its YAML has an integer of over 100 digits; use the original file")
        else:
            size += 16 * len(node.value)
            pending += (
                [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value
            )
        if size > _MAX_EXPANDED_BYTES:
            raise Refused("its YAML is too large once aliases are expanded; use the original file")
