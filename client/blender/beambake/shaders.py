"""Follows and edits shader node trees."""
from collections.abc import Iterator
from typing import Any

from bpy.types import Node, NodeSocket, NodeTree


def link_into(socket: NodeSocket) -> Any:
    """The link that gives an input its value, past any reroutes, or None."""
    for link in socket.links:
        if not link.is_muted:
            return link_into(link.from_node.inputs[0]) if link.from_node.type == "REROUTE" else link
    return None


def source(socket: NodeSocket) -> Node:
    link = link_into(socket)
    return link and link.from_node


def upstream(socket: NodeSocket) -> set[Node]:
    """Every node that an input depends on. A group counts as one."""
    found: set[Node] = set()
    pending = [socket]
    while pending:
        node = source(pending.pop())
        if node and node not in found:
            found.add(node)
            pending += node.inputs
    return found


def trees_within(tree: NodeTree) -> Iterator[NodeTree]:
    yield tree
    for group in {node.node_tree for node in tree.nodes if node.type == "GROUP" and node.node_tree}:
        yield from trees_within(group)


def surface(tree: NodeTree) -> NodeSocket:
    """The input that Cycles shades a material, a lamp or a world by, or None."""
    output = tree.get_output_node("CYCLES")
    return output and output.inputs["Surface"]


def is_plain(node: Node, kind: str) -> bool:
    """Whether this is a node of that kind, with no links into it."""
    return bool(node and node.type == kind and not node.mute and not any(map(link_into, node.inputs)))


def feed(target: NodeSocket, value: Any) -> None:
    """Gives an input a constant, an output's value, or whatever another input gets."""
    if hasattr(value, "is_output") and not value.is_output:
        link = link_into(value)
        value = link.from_socket if link else value.default_value
    if hasattr(value, "is_output"):
        target.id_data.links.new(value, target)
    elif target.type == "VECTOR":
        target.default_value = value[:3]
    else:
        target.default_value = value


def add(tree: NodeTree, kind: str, *inputs: Any, **properties: Any) -> NodeSocket:
    """Adds a ShaderNode<kind>, feeds its inputs in order, and returns its first output."""
    node = tree.nodes.new("ShaderNode" + kind)
    for name, value in properties.items():
        setattr(node, name, value)
    for target, value in zip(node.inputs, inputs):
        feed(target, value)
    return node.outputs[0]
