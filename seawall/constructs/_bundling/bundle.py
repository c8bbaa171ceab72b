"""Python code with its dependencies and `seawall.runtime`, zipped without Docker."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

from aws_cdk import Stage
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3_assets as s3_assets
from constructs import Construct

import seawall
from seawall.constructs._bundling import archive, bytecode
from seawall.constructs._bundling.dependencies import packages_zip
from seawall.constructs._checks import ConfigurationError

_MAX_UNZIPPED_BYTES = 250 * 1024 * 1024  # Lambda's limit
_NOT_SOURCE = ("__pycache__", "node_modules", "cdk.out")
_COMPILED = "compiled "
_MACHINES = {"arm64": "aarch64", "x86_64": "x86_64"}


class Bundle(s3_assets.Asset):
    """An asset for Python 3.13 on Amazon Linux 2023, with the same hash on every machine.

    Where `python3.13` is on the PATH the zip also holds bytecode, which halves a cold import. The
    hash leaves bytecode out, so of two zips with one hash, the first to be published is used.

    The first synth needs the package index. Later ones use `~/.cache/seawall` until a requirements
    file changes.

    Args:
        scope: The construct's parent.
        id: The construct's id.
        entry: The folder that becomes the root of the zip. Hidden files, virtual environments
            and caches are left out.
        include: Glob patterns of files and folders under `entry`. Default: everything.
        requirements: Each needs a wheel. Default: `entry`'s requirements.txt, if included.
        architecture: Default: ARM_64.

    Example:
        code = Bundle(stack, "Code", entry="site")
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        entry: Path | str,
        include: Sequence[str] = ("*",),
        requirements: Path | str | None = None,
        architecture: lambda_.Architecture | None = None,
    ) -> None:
        source = _files(Path(entry), include)
        if not source:
            limit = f"no files in it match {list(include)}"
            fix = f"Name the folder with your code, from {Path.cwd()}"
            raise ConfigurationError(scope, f"{id}'s entry", entry, limit, fix)
        requirements = requirements or source.get("requirements.txt")
        machine = _MACHINES[architecture.name if architecture else "arm64"]
        try:
            packages = packages_zip(Path(requirements).resolve() if requirements else None, machine)
        except OSError as error:  # uv's failure too
            limit = f"the packages could not be fetched for {machine} Linux:\n{error}\n"
            fix = "Each needs a wheel, from an index that uv can reach (UV_DEFAULT_INDEX)"
            raise ConfigurationError(
                scope, f"{id}'s requirements", requirements, limit, fix
            ) from None

        package = Path(seawall.__file__).parent
        own = _files(package.parent, ["seawall/__init__.py", "seawall/runtime"]) | source
        digest = archive.digest(own, packages)
        zipped = _staged_path(scope, digest)
        if not _is_reusable(zipped, digest):
            _check_fits(scope, id, own, archive.sizes(packages))
            zipped.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory() as work:
                shutil.move(_zip(Path(work), packages, own, digest), zipped)
        super().__init__(scope, id, path=str(zipped), asset_hash=digest)
        self.modules = {name: path for name, path in source.items() if name.endswith(".py")}


def _staged_path(scope: Construct, digest: str) -> Path:
    """The name that CDK gives the zip in cdk.out. It is put there even with `--no-staging`."""
    folder = cast(Stage, Stage.of(scope)).asset_outdir
    return Path(folder, f"asset.{hashlib.sha256(digest.encode()).hexdigest()}.zip").absolute()


def _is_reusable(zipped: Path, digest: str) -> bool:
    """Whether an earlier synth left the zip whole, and with bytecode if that can be made."""
    if not zipfile.is_zipfile(zipped):
        return False
    compiled = f"{_COMPILED}{digest}".encode()
    return archive.tail(zipped, len(compiled)) == compiled or not bytecode.find_python()


def _zip(work: Path, packages: Path, own: dict[str, Path], digest: str) -> Path:
    if python := bytecode.find_python():
        compiled = bytecode.compiled_packages(python, packages)
        files = bytecode.compiled_files(python, own, work / "source") | own
        if _size(files, archive.sizes(compiled)) <= _MAX_UNZIPPED_BYTES:
            packages, own = compiled, files
    zipped = Path(shutil.copy(packages, work))
    archive.append(zipped, own, f"{_COMPILED}{digest}" if python else digest)
    return zipped


def _size(own: dict[str, Path], packaged: Mapping[str, int]) -> int:
    return sum(packaged.values()) + sum(path.stat().st_size for path in own.values())


def _files(root: Path, patterns: Sequence[str]) -> dict[str, Path]:
    matches = (match for pattern in patterns for match in root.glob(pattern))
    return {file.relative_to(root).as_posix(): file for path in matches for file in _walk(path)}


def _walk(path: Path) -> Iterator[Path]:
    if path.name.startswith(".") or path.name in _NOT_SOURCE or (path / "pyvenv.cfg").exists():
        return
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in path.iterdir():
            yield from _walk(child)


def _check_fits(
    scope: Construct, id: str, own: dict[str, Path], packaged: Mapping[str, int]
) -> None:
    if clashes := sorted(own.keys() & packaged.keys()):
        limit = "a dependency has a file of that name"
        raise ConfigurationError(scope, f"a file in {id}", clashes[0], limit, "Remove or rename it")
    if (size := _size(own, packaged)) > _MAX_UNZIPPED_BYTES:
        limit = f"the limit is {_MAX_UNZIPPED_BYTES >> 20} MB"
        fix = "Narrow include, or drop a requirement"
        raise ConfigurationError(scope, f"{id}'s unzipped size", f"{size >> 20} MB", limit, fix)
