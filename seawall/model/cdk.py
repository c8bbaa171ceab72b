"""What CDK records about an app: its constructs, their names, and its language."""

import re
import zlib
from base64 import b64decode
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from seawall.model.values import Value, as_list, as_text, host_of

_FRAME = r"(?:^|\()(?:file://)?([^()]+?):(\d{1,9})(?::\d+)?\)?$"
_LIBRARY = r"^node:|node_modules|(?:site|dist)-packages|jsii-kernel|[/\\]lib[/\\]program\.js"
_LONGEST_FRAME = 1000
_LONGEST_ANALYTICS = 2**20
_DEEPEST_STACK = 20
# What ends a unique id, a singleton function's id or an asset's. A date is the user's own.
# An id that holds another construct's unique id, as a subscription's does, ends in two hashes.
_HASH = r"(?:[0-9a-f]{64}|[0-9a-fA-F]{32}|(?:(?!20\d\d[01]\d[0-3]\d)[0-9A-F]{8}){1,2})(?![^\W_])"


@dataclass
class Constructs:
    """What a cloud assembly records about a stack's construct tree."""

    paths: dict[tuple[str, str], str] = field(default_factory=dict)
    """Construct paths, by template file name and logical id."""
    acknowledged: dict[tuple[str, str], Value] = field(default_factory=dict)
    """Reasons, by construct path and acknowledged id."""
    traces: dict[str, Value] = field(default_factory=dict)
    """The stack trace of each construct's creation, by construct path."""
    is_python: bool = False
    """Whether the app is known to be in Python, whatever its templates say."""

    def source_line(self, path: str) -> tuple[Path, int] | None:
        """The line of the user's code that made a construct, or the nearest that holds it."""
        for scope in scopes_of(path):
            for frame in as_list(self.traces.get(scope)):
                found = re.search(_FRAME, as_text(frame)[:_LONGEST_FRAME])
                if found and not re.search(_LIBRARY, found[1]):
                    return Path(found[1]), int(found[2])
        return None


def scopes_of(path: str) -> list[str]:
    """A construct path and those that hold it, out to the app's, which is empty."""
    names = path.split("/")
    return ["/".join(names[:length]) for length in range(len(names), -1, -1)]


@lru_cache(maxsize=64)
def is_from_python(analytics: str) -> bool:
    """Whether the compressed list of libraries in CDKMetadata names jsii's Python runtime."""
    try:
        packed = b64decode(analytics.removeprefix("v2:deflate64:"))
        libraries = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(packed, _LONGEST_ANALYTICS)
    except (ValueError, zlib.error):
        return False
    return re.search(rb"Python/[^!]{1,40}!jsii-runtime", libraries) is not None


def without_hash(logical_id: str) -> str:
    return re.sub(f"(?<=.){_HASH}", "", logical_id)


def looks_hashed(logical_id: str) -> bool:
    """Whether it has a hash. Few hashes are all digits, and every account number is."""
    return without_hash(logical_id) != logical_id and not logical_id[-8:].isdigit()


def stack_and_name(path: str, logical_id: str, endpoint: str) -> tuple[str, str]:
    """Split a construct's path after its stack, and drop hashes and the ids that CDK adds.

    CDK makes a subscription's URL its id, with any password or token, so only the host is kept.
    """
    ids = [name for name in path.split("/") if name != "Default"]
    depth = _stack_depth(ids, logical_id)
    stack = "/".join(ids[:depth])
    names = []
    for name in ids[depth:]:
        if name.startswith(("http:--", "https:--")):
            names.append(host_of(endpoint) or "(a URL)")
        elif without_hash(name) != name:
            # An id that refers to another construct, as an event source's does, has its stack too.
            names.append(without_hash(name).replace(_alphanumeric(stack), "", 1))
        else:
            names.append(name)
    name = "/".join(names).removesuffix("/Resource").partition(".NestedStack/")[0]
    return stack, name or without_hash(logical_id)


def _stack_depth(ids: list[str], logical_id: str) -> int:
    """How many ids of a path lead to its stack, which may be nested or in a stage.

    CDK makes the logical id from the rest: it is the only id, or holds the hash of them all.
    https://docs.aws.amazon.com/cdk/v2/guide/identifiers.html
    """
    from hashlib import md5  # It loads OpenSSL, which a plain template does not need.

    for depth in range(1, min(len(ids), _DEEPEST_STACK)):
        rest = "/".join(ids[depth:])
        digest = md5(rest.encode(errors="replace"), usedforsecurity=False).hexdigest()
        if digest[:8].upper() in logical_id or logical_id == _alphanumeric(rest):
            return depth
    return 1  # The app overrides the logical id.


def _alphanumeric(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", text)
