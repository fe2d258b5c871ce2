"""What editors and type checkers see of the package is what it holds."""

import ast
import importlib
import inspect
import pkgutil
from pathlib import Path

import typed_usage

import cujit
from cujit import _core, cuda

PACKAGE = Path(cujit.__file__).parent
# These two run only inside gdb, and as a program.
UNIMPORTABLE = ("cujit.debugging.gdb_extension", "cujit.__main__")


def public_modules():
    for found in pkgutil.walk_packages([str(PACKAGE)], "cujit."):
        if "._" not in found.name and found.name not in UNIMPORTABLE:
            yield importlib.import_module(found.name)


def is_ours(value):
    return getattr(value, "__module__", "").startswith("cujit")


def public_objects(module):
    yield module.__name__, module
    for name in dir(module):
        value = None if name.startswith("_") else getattr(module, name)
        if not ((inspect.isclass(value) or inspect.isroutine(value)) and is_ours(value)):
            continue
        yield f"{value.__module__}.{name}", value
        for base in filter(is_ours, value.__mro__) if inspect.isclass(value) else ():
            for attribute, member in vars(base).items():
                is_code = inspect.isroutine(member) or inspect.isdatadescriptor(member)
                if is_code and not attribute.startswith("_"):
                    yield f"{base.__qualname__}.{attribute}", getattr(value, attribute)


def test_every_public_name_has_a_docstring():
    objects = dict(each for module in public_modules() for each in public_objects(module))
    assert len(objects) > 1000
    assert [name for name, value in objects.items() if not inspect.getdoc(value)] == []


def test_names_imported_on_first_use_are_those_that_type_checkers_see():
    tree = ast.parse(inspect.getsource(cuda))
    imports = next(node.body for node in tree.body if isinstance(node, ast.If))
    assert {alias.name: node.module for node in imports for alias in node.names} == cuda._HOMES


def names_in(body):
    declared = {getattr(getattr(node, "target", None), "id", None): node for node in body}
    declared |= {node.name: node for node in body if hasattr(node, "name")}
    return {name: node for name, node in declared.items() if name and not name.startswith("_")}


def test_the_stub_lists_what_the_extension_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    assert (PACKAGE / "py.typed").exists()
    stub = names_in(ast.parse((PACKAGE / "_core.pyi").read_text(encoding="utf-8")).body)
    assert set(stub) == public(vars(_core))
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            assert set(names_in(node.body)) == public(vars(getattr(_core, name))), name


def test_the_program_that_mypy_accepts_runs():
    typed_usage.main()
