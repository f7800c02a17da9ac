"""A native list of calls as a module of `torch.fx`."""

from collections.abc import Sequence
from typing import Any

import torch


def module_of(steps: Sequence[tuple[str, list[Any]]], axes: int) -> torch.nn.Module:
    weights, graph = torch.nn.Module(), torch.fx.Graph()
    nodes: list[torch.fx.Node] = []

    def resolved(argument: Any) -> Any:
        if isinstance(argument, tuple):
            return nodes[argument[0]]
        return [resolved(each) for each in argument] if isinstance(argument, list) else argument

    for function, given in steps:
        arguments = tuple(resolved(each) for each in given)
        if function == "input":
            # This fails unless there is one column for each axis.
            nodes.append(graph.call_method("unflatten", (graph.placeholder("points"), -1, (axes,))))
        elif function == "parameter":
            name = f"weight_{len(weights._parameters)}"
            weights.register_parameter(name, torch.nn.Parameter(arguments[0]))
            nodes.append(graph.get_attr(name))
        elif hasattr(torch, function):
            nodes.append(graph.call_function(getattr(torch, function), arguments))
        else:
            nodes.append(graph.call_method(function, arguments))
    graph.output(nodes[-1])
    graph.eliminate_dead_code()
    return torch.fx.GraphModule(weights, graph, "TrainedNetwork")
