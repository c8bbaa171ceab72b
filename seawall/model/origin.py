"""Where the user wrote a resource, in which dialect, and what they call it."""

from enum import StrEnum
from pathlib import Path

from seawall.model import cdk
from seawall.model.sam.expansion import Generated
from seawall.model.source import StackSource
from seawall.model.values import as_text, dig


class Dialect(StrEnum):
    """The language in which a change to a resource is written."""

    CLOUDFORMATION = "cloudformation"
    SAM = "sam"
    CDK_PYTHON = "cdk-python"
    CDK_TYPESCRIPT = "cdk-typescript"
    """Also for an app in another or an unknown language, since these are CDK's own names."""


class Origin:
    """A resource as its author knows it."""

    def __init__(self, source: StackSource, logical_id: str) -> None:
        self._template = template = source.template
        self._constructs = source.constructs
        self._generated = template.generated.get(logical_id) or Generated(logical_id)
        self.id = self._generated.origin
        """The logical id in the file: for what SAM generates, that of the resource it came from."""
        self.path = self._generated.path
        """The keys under that resource that made this one. Empty if it is written as it is.

        The file may lack the last of them: SAM makes a role where there is no `Role`, and a
        setting may come from Globals.
        """
        self.file = template.path
        self.written = template.written[self.id]
        """The entry of `id` in the file."""
        recorded = self._constructs.paths.get((self.file.name, self.id))
        self.construct_path = as_text(dig(self.written, "Metadata", "aws:cdk:path")) or recorded
        """Its whole path in a CDK app, if the template or the assembly records it."""
        self._is_cdk = self._constructs.is_python or self.construct_path or template.is_synthesized
        self._stack, own_name = self._stack_and_name()
        self.name = self._generated.name(own_name)
        """What messages call it. It can start a sentence, and is not unique."""

    @property
    def line(self) -> int:
        return self._template.line(self.id, *self.path) or 1

    @property
    def full_name(self) -> str:
        """The name, after the path of its stack if it is a construct."""
        return f"{self._stack}/{self.name}" if self._stack else self.name

    def _stack_and_name(self) -> tuple[str, str]:
        if self.construct_path:
            endpoint = as_text(dig(self.written, "Properties", "Endpoint"))
            return cdk.stack_and_name(self.construct_path, self.id, endpoint)
        if not (self._is_cdk or self._template.has_hashed_ids):
            return "", self.id
        name = cdk.without_hash(self.id)
        return "", self.id if name in self._template.written else name  # It may be another's id.

    @property
    def source_line(self) -> tuple[Path, int] | None:
        """Where the user's CDK code makes it, if the assembly records that."""
        return self._constructs.source_line(self.construct_path) if self.construct_path else None

    @property
    def dialect(self) -> Dialect:
        if self._is_cdk:
            analytics = dig(self._template.written, "CDKMetadata", "Properties", "Analytics")
            is_python = self._constructs.is_python or cdk.is_from_python(as_text(analytics))
            return Dialect.CDK_PYTHON if is_python else Dialect.CDK_TYPESCRIPT
        if self.path or self.written["Type"].startswith("AWS::Serverless::"):
            return Dialect.SAM
        return Dialect.CLOUDFORMATION
