"""Calling a list of functions from compiled code, which cannot loop over functions."""

from collections.abc import Callable, Iterable
from inspect import signature
from itertools import count
from typing import Any

from genet_core.compiled.decorators import inner


def parameters(function: Callable[..., None]) -> list[str]:
    """The names of the function's parameters, after the first."""
    return list(signature(function).parameters)[1:]


def unrolled(functions: Iterable[Callable[..., None]]) -> Callable[[Any, Any], None]:
    """An `inner` function of a context and an array, which calls the given ones in turn.

    Each gets the context, and the array's next entry for each of its other parameters. For
    `f(context, a, b)` and `g(context, c)`, the result is:

        def call_each(context, entries):
            f(context, entries[0], entries[1])
            g(context, entries[2])
    """
    scope: dict[str, Any] = {"__name__": __name__}
    lines, positions = ["def call_each(context, entries):"], count()
    for number, function in enumerate(functions):
        scope[f"function_{number}"] = function
        entries = [f"entries[{next(positions)}]" for _ in parameters(function)]
        lines.append(f"    function_{number}(context, {', '.join(entries)})")
    exec("\n".join(lines), scope)
    call_each: Callable[[Any, Any], None] = scope["call_each"]
    return inner(call_each)
