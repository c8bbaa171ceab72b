"""A stand-in for a function's own process: its modules, variables, logging and output."""

import atexit
import builtins
import contextlib
import contextvars
import importlib
import io
import json
import logging
import os
import shutil
import sys
import tempfile
import typing
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from unittest.mock import patch

import boto3
import botocore

# Lambda's Python runtime provides these, and the drill has to see the calls made through them.
_RUNTIME = frozenset({"boto3", "botocore", "dateutil", "jmespath", "s3transfer", "six", "urllib3"})
# This one keeps state in its modules and often comes from a layer, so it is never shared.
_POWERTOOLS = "aws_lambda_powertools"

# Patches for a function's own copy of a library, by the library's name.
AFTER_IMPORT: dict[str, Callable[[ModuleType], object]] = {}
_LEVELS = logging.getLevelNamesMapping() | {"TRACE": logging.NOTSET}

_register_at_exit = atexit.register
_seen_modules: set[str] = set()
_modules_by_package: defaultdict[str, list[str]] = defaultdict(list)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="seawall-drill-")


@cache
def _as_folder(path: Path, _modified: int) -> Path:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    if not zipfile.is_zipfile(path):  # SAM packages a single file too
        shutil.copy(path, folder)
        return folder
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if _is_used(name)])
    return folder


def _is_used(name: str) -> bool:
    """Whether a drill reads this file of a zip. It has its own runtime, and compiles the source."""
    return name.partition("/")[0] not in _RUNTIME and "__pycache__/" not in name


def unpacked(asset: Path) -> Path:
    return asset if asset.is_dir() else _as_folder(asset.resolve(), asset.stat().st_mtime_ns)


@cache
def inline(source: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    (folder / "index.py").write_text(source, encoding="utf-8")
    return folder


@cache
def _top_level(root: Path) -> dict[str, bool]:
    """The modules in a folder, and whether each is pure Python and so can run here."""
    return {
        entry.name.partition(".")[0]: entry.suffix != ".so" and not any(entry.rglob("*.so"))
        for entry in root.iterdir()
        if entry.suffix in (".py", ".so") or (entry.is_dir() and entry.name.isidentifier())
    }


@cache
def _unmatched(root: Path) -> list[str]:
    """Pins for the compiled packages in a folder that the tests lack in the same version."""
    return [
        f"{shipped.name}=={shipped.version}"
        for shipped in metadata.distributions(path=[str(root)])
        if ".so," in (shipped.read_text("RECORD") or "")
        and shipped.version not in [d.version for d in metadata.distributions(name=shipped.name)]
    ]


@cache
def _compiled(source: bytes, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _loaded_modules(packages: Iterable[str]) -> list[str]:
    """These packages' names in `sys.modules`, which is too long to sort at each invocation."""
    for name in sys.modules.keys() - _seen_modules:
        _seen_modules.add(name)
        _modules_by_package[name.partition(".")[0]].append(name)
    names = (name for package in packages for name in _modules_by_package[package])
    return [name for name in names if name in sys.modules]


class _Loader(SourceFileLoader):
    """Compiles each file once for all cold starts, and writes nothing into the assembly."""

    builtins: dict[str, Any]

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.builtins
        super().exec_module(module)
        if adapt := AFTER_IMPORT.get(module.__name__):
            adapt(module)


class _JsonFormatter(logging.Formatter):
    """What Lambda gives the root logger when the function's LogFormat is JSON."""

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        fields = {"timestamp": at, "level": record.levelname, "message": super().format(record)}
        return json.dumps(fields | {"logger": record.name})


class Process:
    def __init__(self, roots: Sequence[Path], variables: dict[str, str], *, sealed: bool) -> None:
        """A sealed process can import only what Lambda would find."""
        self._roots = [str(root) for root in roots]
        self._variables = variables
        self.unmatched = [pin for root in roots for pin in _unmatched(root)]
        shipped = {name: pure for root in roots[::-1] for name, pure in _top_level(root).items()}
        # typing_extensions patches the standard library, which would keep every copy alive.
        shared = {*_RUNTIME, *sys.builtin_module_names, "typing_extensions"}
        self._private = {name for name, pure in shipped.items() if pure} - shared | {_POWERTOOLS}
        self._importable = {*shipped, *_RUNTIME, *sys.stdlib_module_names} if sealed else None
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._modules: dict[str, ModuleType] = {}
        self._context = contextvars.Context()
        self._output = io.StringIO()
        handler = logging.StreamHandler(self._output)
        if level := variables.get("AWS_LAMBDA_LOG_LEVEL", ""):
            handler.setFormatter(_JsonFormatter())
        # State in shared modules, of which a process has its own.
        self._globals: dict[tuple[object, str], object] = {
            (atexit, "register"): self._at_exit,
            (boto3, "DEFAULT_SESSION"): None,
            (botocore, "_INITIALIZERS"): [],
            (logging.Logger.manager, "loggerDict"): {},
            (logging.root, "_cache"): {},
            (logging.root, "handlers"): [handler],
            (logging.root, "level"): _LEVELS.get(level, logging.WARNING),
            (sys, "path"): list(sys.path),
            (sys, "stderr"): self._output,
            (sys, "stdout"): self._output,
        }
        self._host_path = set(sys.path)
        for clear in vars(typing)["_cleanups"]:  # its caches hold on to dead processes' classes
            clear()

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if not level and self._importable is not None and top not in self._importable:
            self._roots += [
                p for p in sys.path if p not in self._host_path and p not in self._roots
            ]
            if not PathFinder.find_spec(top, self._roots):
                raise ModuleNotFoundError(f"No module named {top!r}", name=top)
            # The function has put a folder of its own on sys.path.
            self._importable.add(top)
            self._private.add(top)
        return builtins.__import__(name, globals, locals, fromlist, level)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._private:
            return None
        spec = PathFinder.find_spec(name, path or self._roots)
        if spec is None and name == _POWERTOOLS:
            spec = PathFinder.find_spec(name)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = loader = _Loader(name, spec.loader.path)
            loader.builtins = self._builtins
        return spec

    def call(self, handler: str, event: object, context: object) -> object:
        module, _, name = handler.replace("/", ".").rpartition(".")
        loaded = self._context.run(importlib.import_module, module)
        return self._context.run(getattr(loaded, name), event, context)

    def take_output(self) -> str:
        written = self._output.getvalue()
        self._output.seek(0)
        self._output.truncate()
        return written

    def _at_exit(self, function: Any, /, *args: Any, **options: Any) -> Any:
        """Lambda runs no exit handlers, and the function's must not run when pytest ends."""
        if getattr(function, "__builtins__", None) is self._builtins:
            return function
        return _register_at_exit(function, *args, **options)

    def _swap_modules(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        names = _loaded_modules(self._private)
        # Powertools takes a loaded pydantic as a sign that the function ships it.
        if self._importable and "pydantic" in sys.modules and "pydantic" not in self._importable:
            names.append("pydantic")
        displaced = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(modules)
        return displaced

    def _swap_globals(self) -> None:
        for (owner, name), value in self._globals.items():
            self._globals[owner, name] = getattr(owner, name)
            setattr(owner, name, value)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with (
            patch.dict(os.environ, self._variables, clear=True),
            patch.object(sys, "meta_path", [self, *sys.meta_path]),
            contextlib.chdir(self._roots[0]),
        ):
            outer = self._swap_modules(self._modules)
            self._swap_globals()
            try:
                yield
            finally:
                self._swap_globals()
                self._modules = self._swap_modules(outer)
                self._variables = dict(os.environ)
