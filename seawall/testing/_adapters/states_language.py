"""Evaluates the expressions of the States language: JSONPath with moto, JSONata with its library.

moto's interpreter waits on threads and real time, so a drill plays the states itself. It gives
moto one Pass or Choice state at a time, which takes neither.

Only the sandbox's process imports this.
"""

import hashlib
import json
import random
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from unittest.mock import Mock, patch

import time_machine
from jsonata import Jsonata
from jsonpath_ng.ext.parser import parse
from moto.moto_api._internal import mock_random
from moto.stepfunctions.parser.asl.component import eval_component
from moto.stepfunctions.parser.asl.component.common.error_name.failure_event import (
    FailureEventException,
)
from moto.stepfunctions.parser.asl.component.intrinsic.function.statesfunction.generic import (
    string_format,
)
from moto.stepfunctions.parser.asl.component.state.choice.comparison import variable
from moto.stepfunctions.parser.asl.eval.environment import Environment
from moto.stepfunctions.parser.asl.eval.event.event_manager import EventHistoryContext
from moto.stepfunctions.parser.asl.jsonata import jsonata as moto_jsonata

from seawall.model.values import as_dict, walk
from seawall.simulation.simulators.stepfunctions.data import Frame, StateError

_TASKS = "moto.stepfunctions.parser.asl.component.state.exec.state_task.state_task_factory"


def _import_parser() -> Any:
    """moto's parser without its Task states, whose services would take a second to import."""
    sys.modules.setdefault(_TASKS, Mock())
    from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser

    return AmazonStateLanguageParser


_PARSER = _import_parser()


def _range(first: int, last: int, step: int) -> Any:
    """As with any sequence in JSONata, a single value is not wrapped in an array."""
    values = list(range(first, last + (1 if step > 0 else -1), step))
    return values[0] if len(values) == 1 else values


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "hash": lambda text, kind: hashlib.new(kind.replace("-", ""), text.encode()).hexdigest(),
    "parse": json.loads,
    "partition": lambda items, size: [items[i : i + size] for i in range(0, len(items), size)],
    "random": lambda *seed: random.random(),
    "range": _range,
    "uuid": lambda: str(mock_random.uuid4()),
}
# An escaped brace has two backslashes in a literal, since moto keeps the escapes of JSON.
_FORMAT_PART = re.compile(r"\\{1,2}([{}])|\{\}|[{}]")


def evaluate(
    method: str, arguments: list[Any], scope: dict[str, Any] | None, now: float, seed: int
) -> dict[str, Any]:
    """Call a method of `StatesLanguage`, and give its value or the error that fails the state."""
    random.seed(seed)
    mock_random.seed(seed)
    if scope:
        arguments.append(Frame(**scope))
    try:
        with time_machine.travel(now, tick=False):
            return {"value": getattr(StatesLanguage(), method)(*arguments)}
    except StateError as error:
        return {"error": error.name, "cause": error.cause}


class StatesLanguage:
    def template(self, template: dict[str, Any], data: Any, frame: Frame) -> Any:
        state = {"Type": "Pass", "Parameters": template, "End": True}
        return _evaluate(state, data, frame).states.get_input()

    def matches(self, rule: dict[str, Any], data: Any, frame: Frame) -> bool:
        test = {key: value for key, value in rule.items() if key not in ("Assign", "Comment")}
        state = {"Type": "Choice", "Choices": [test | {"Next": "Yes"}], "Default": "No"}
        tested = {n.get("Variable") for n in walk(test) if isinstance(n, dict) and "IsPresent" in n}
        absent = variable.NoSuchVariable

        # moto takes a rule on a missing field for false, where AWS fails the execution.
        def note(self: Any, path: str) -> None:
            self.path = path
            missing.append(path.partition(", ")[0])

        missing: list[str] = []
        with patch.object(absent, "__init__", note):
            chosen = _evaluate(state, data, frame).next_state_name
        if missing and not tested:
            raise StateError("States.Runtime", f"Invalid path {missing[0]!r} in a Choice rule")
        return bool(chosen == "Yes")

    def place(self, path: str, result: Any, data: Any) -> Any:
        if not isinstance(data, dict | list):
            raise StateError("States.ResultPathMatchFailure", f"{path} does not fit the input")
        # A copy, since the result may be the data itself.
        return _parsed_path(path).update_or_create(json.loads(json.dumps(data)), result)

    def jsonata(self, expression: str, bindings: dict[str, Any]) -> Any:
        try:
            # An expression with no value is an error, and only $exists tells that from null.
            found = _compiled(f"($v := ({expression}); [$exists($v), {{'v': $v}}])")
            exists, value = found.evaluate(None, bindings)
        except MemoryError:
            raise
        except Exception as error:  # the library raises plain errors too
            raise StateError("States.QueryEvaluationError", f"{expression}: {error}") from None
        if not exists:
            raise StateError("States.QueryEvaluationError", f"{expression} returned nothing")
        return value["v"]


def _format(function: Any, env: Environment) -> None:
    """States.Format. moto's uses str.format, whose fields can read Python's attributes.

    https://docs.aws.amazon.com/step-functions/latest/dg/intrinsic-functions.html
    """
    function.argument_list.eval(env=env)
    text, *values = env.stack.pop()

    def replace(part: re.Match[str]) -> str:
        if part[1]:
            return part[1]
        if part[0] != "{}" or not values:
            raise ValueError(f"States.Format has a stray brace or too few values: {text[:200]}")
        return str(function._to_str_repr(values.pop(0)))

    env.stack.append(_FORMAT_PART.sub(replace, text))


_parsed_path = lru_cache(maxsize=1024)(parse)


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> Any:
    compiled = Jsonata(expression)
    for name, function in _FUNCTIONS.items():
        compiled.register_lambda(name, function)
    return compiled


@lru_cache(maxsize=1024)
def _parsed(state: str) -> Any:
    try:
        program, _ = _PARSER.parse(f'{{"StartAt":"S","States":{{"S":{state}}}}}')
    except Exception as error:
        raise ValueError(f"moto cannot read it: {error!r}") from None
    return program.states.states["S"]


def _evaluate(state: dict[str, Any], data: Any, frame: Frame) -> Any:
    parsed, start = _parsed(json.dumps(state)), EventHistoryContext.of_program_start()
    context: Any = frame.context
    environment = Environment(None, "STANDARD", context, start, None, {})  # type: ignore[arg-type]
    environment.states.reset(data)
    # moto would declare a string without escaping it, and so run what follows a quote as code.
    variables = "".join(f"${name}:={json.dumps(value)};" for name, value in frame.variables.items())
    store = environment.variable_store
    environment.next_state_name = "S"
    # moto reads variables with JSONata, for which it has no engine.
    engine = patch.object(moto_jsonata, "_eval_jsonata", lambda e: Jsonata(e).evaluate(None))
    try:
        with (
            engine,
            patch.object(store, "get_variable_declarations", lambda: variables),
            patch.object(string_format.StringFormat, "_eval_body", _format),
            patch.object(eval_component.LOG, "disabled", True),
            patch.dict(context),
        ):  # moto writes its own state's name there
            if state["Type"] == "Pass":
                environment.stack.append(data)
                parsed.parameters.eval(environment)
                environment.states.reset(environment.stack.pop())
            else:
                parsed.eval(environment)
    except FailureEventException as failure:
        details = failure.failure_event.event_details
        causes = (node["cause"] for node in walk(details) if "cause" in as_dict(node))
        raise StateError("States.Runtime", next(causes, "")) from None
    except MemoryError:
        raise
    except Exception as error:  # moto's intrinsic functions raise whatever Python does
        raise StateError("States.Runtime", str(error)) from None
    return environment
