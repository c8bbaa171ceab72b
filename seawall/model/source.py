"""A template as read from its file, and a stack that is to be made from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from seawall.model import cdk, loops, sam
from seawall.model.errors import InputError
from seawall.model.parsing import Lines, UnreadableError
from seawall.model.values import Value, as_dict, as_list, as_text, references_in, walk

MAX_RESOURCES = 20_000
NESTED_STACK = "AWS::CloudFormation::Stack"
DEPLOYED = "stack:"

_FEWEST_HASHED = 3
_UNDERSTOOD_TRANSFORMS = ("AWS::Serverless-", "AWS::LanguageExtensions", "AWS::SecretsManager-")


def deployed_path(stack_name: str) -> Path:
    """What stands for the file of a deployed stack. A nested stack adds its logical id to it."""
    return Path(DEPLOYED + stack_name)


def is_deployed(path: Path) -> bool:
    """Whether a path stands for a deployed stack, and so is the same from any folder."""
    return str(path).startswith(DEPLOYED)


class Template:
    def __init__(
        self,
        path: Path,
        body: dict[str, Value],
        lines: Lines,
        parameters: Mapping[str, str] = {},
    ) -> None:
        """`parameters` are needed this early for the lists that loops run over."""
        self.path = path
        self.body = body
        self._lines = lines
        transforms = [as_text(name) for name in as_list(body.get("Transform"))]
        self.is_partial = not all(name.startswith(_UNDERSTOOD_TRANSFORMS) for name in transforms)
        """Whether a macro, module or include may add resources that cannot be seen here."""
        if "AWS::LanguageExtensions" in transforms or any(
            key.startswith(loops.PREFIX) for key in self.section("Resources")
        ):
            self._unroll(loops.Loops(body, parameters))
        if len(self.section("Resources")) > MAX_RESOURCES:
            raise UnreadableError(f"holds more than {MAX_RESOURCES:,} resources")
        self.written: dict[str, dict[str, Value]] = {}
        for logical_id, entry in self.section("Resources").items():
            if kind := as_text(as_dict(entry).get("Type")):
                self.written[logical_id] = entry
            self.is_partial |= not kind or kind.endswith("::MODULE")
        expansion = sam.expand(self.written, self.section("Globals"))
        self.resources = expansion.resources
        self.generated = expansion.generated
        self.shorthands = expansion.shorthands
        self.passed_over: list[InputError] = []
        for part, reason in expansion.passed_over:
            message = f"{part.name(part.origin)} is left out: {reason}"
            self.passed_over.append(InputError(path, self.line(part.origin, *part.path), message))
        if expansion.conditions:
            self.body = self.body | {
                "Conditions": self.section("Conditions") | expansion.conditions
            }
        self.ids_by_type: dict[str, list[str]] = {}
        for logical_id, resource in self.resources.items():
            self.ids_by_type.setdefault(resource["Type"], []).append(logical_id)

    def section(self, name: str) -> dict[str, Value]:
        return as_dict(self.body.get(name))

    def line(self, logical_id: str, *path: str) -> int | None:
        """The line of a key in a SAM resource, or else of the nearest property or the resource."""
        for length in range(len(path), 1, -1):
            if line := self._lines.get((logical_id, *path[:length])):
                return line
        return self._lines.get((logical_id,))

    @cached_property
    def is_synthesized(self) -> bool:
        """Whether it has the parameter or the resource that CDK adds to a stack."""
        return "BootstrapVersion" in self.section("Parameters") or "CDKMetadata" in self.written

    @cached_property
    def has_hashed_ids(self) -> bool:
        """Whether CDK made most of its logical ids, as in a snapshot with no metadata."""
        hashed = sum(map(cdk.looks_hashed, self.written))
        return hashed >= _FEWEST_HASHED and hashed > len(self.written) / 2

    @cached_property
    def imports(self) -> list[Value]:
        """The unresolved names of the exports that it imports."""
        return self._arguments_of("Fn::ImportValue")

    @cached_property
    def ssm_readers(self) -> list[str]:
        """The resources that hold a dynamic reference to Parameter Store."""
        return [id_ for id_, raw in self.resources.items() if "{{resolve:ssm:" in repr(raw)]

    @cached_property
    def map_lookups(self) -> list[Value]:
        """The unresolved arguments of each Fn::FindInMap."""
        return self._arguments_of("Fn::FindInMap")

    @cached_property
    def map_keys(self) -> list[str]:
        """The parameters that choose an entry in a mapping."""
        return references_in(self.map_lookups)

    @cached_property
    def tested(self) -> list[str]:
        """The parameters that conditions refer to."""
        return references_in(self.section("Conditions"))

    def _arguments_of(self, function: str) -> list[Value]:
        return [
            node[function]
            for node in walk(self.body)
            if isinstance(node, dict) and function in node
        ]

    def _unroll(self, unroller: loops.Loops) -> None:
        resources: dict[str, Value] = {}
        for key, entry in self.section("Resources").items():
            line = self.line(key) or 1
            made = unroller.unrolled({key: entry}, line)
            resources |= made
            self._lines |= {(logical_id,): line for logical_id in made}
        others = {name: unroller.unrolled(self.section(name)) for name in ("Conditions", "Outputs")}
        self.body = self.body | others | {"Resources": resources}
        self.is_partial |= unroller.is_partial


@dataclass(eq=False)
class StackSource:
    template: Template
    name: str | None = None
    region: str | None = None
    account: str | None = None
    parameters: dict[str, Value] = field(default_factory=dict)
    constructs: cdk.Constructs = field(default_factory=cdk.Constructs)
    nested: dict[str, StackSource] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """The names that CloudFormation generated, by logical id, if the stack is deployed."""
    physical_ids: dict[str, str] = field(default_factory=dict)
    """What Ref gives for each logical id, if the stack is deployed."""
    outside_values: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """The account's exports and SSM parameters, by a `Lookup`'s kind and name, if deployed."""
    needs: list[StackSource] = field(default_factory=list)
    """The stacks that its assembly deploys before it."""
    assets: Callable[[], dict[str, Path]] = dict
    """The files and folders that would be uploaded, by the last part of their S3 key."""
